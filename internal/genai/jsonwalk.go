package genai

import "github.com/spanmend/spanmend/internal/rawjson"

// eachChild walks the JSON array or object at the start of text without parsing it, and returns what follows it.
// read is given the text from each child on, and returns what follows that child and any white space.
func eachChild(text, brackets string, read func(string) (string, error)) (rest string, err error) {
	if text, err = expect(text, brackets[0]); err != nil {
		return "", err
	}
	if text != "" && text[0] == brackets[1] {
		return expect(text, brackets[1])
	}
	for {
		if text, err = read(text); err != nil {
			return "", err
		}
		if text == "" || text[0] != ',' {
			return expect(text, brackets[1])
		}
		text = rawjson.SkipSpace(text[1:])
	}
}

func expect(text string, c byte) (rest string, err error) {
	switch text = rawjson.SkipSpace(text); {
	case text == "":
		return "", rawjson.ErrCut
	case text[0] != c:
		return "", rawjson.ErrSyntax
	}
	return rawjson.SkipSpace(text[1:]), nil
}

// eachMember walks the JSON object at the start of text as eachChild does. read is given each key and the text from its value on.
func (r *Reader) eachMember(text string, read func(key, text string) (string, error)) (rest string, err error) {
	return eachChild(text, "{}", func(text string) (string, error) {
		mark := r.json.Mark()
		v, text, err := r.json.Prefix(text)
		key := v.Str()
		if err == nil && v.Kind() != rawjson.String {
			err = rawjson.ErrSyntax
		}
		r.json.Release(mark)
		if err == nil {
			text, err = expect(text, ':')
		}
		if err != nil {
			return "", err
		}
		return read(key, text)
	})
}
