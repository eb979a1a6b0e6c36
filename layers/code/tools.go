package code

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// Config says which tools work on files, besides those that are known by their usual names. The zero Config is the defaults.
type Config struct {
	// EditTools change part of a file, ReadTools show one, and WriteTools replace one whole.
	EditTools  []string `mapstructure:"edit_tools"`
	ReadTools  []string `mapstructure:"read_tools"`
	WriteTools []string `mapstructure:"write_tools"`
	// HarmlessTools never change a file. Any other unknown tool may have.
	HarmlessTools []string `mapstructure:"harmless_tools"`
}

// Validate returns an error that names a tool which is in two lists.
func (c Config) Validate() error {
	listed := map[string]string{}
	for _, list := range c.lists() {
		for _, name := range list.names {
			if other, ok := listed[name]; ok && other != list.setting {
				return fmt.Errorf("%s: %q is also in %s", list.setting, name, other)
			}
			listed[name] = list.setting
		}
	}
	return nil
}

type toolList struct {
	setting string
	role    role
	names   []string
}

func (c Config) lists() [4]toolList {
	return [...]toolList{
		{"edit_tools", editTool, c.EditTools}, {"read_tools", readTool, c.ReadTools},
		{"write_tools", writeTool, c.WriteTools}, {"harmless_tools", harmlessTool, c.HarmlessTools},
	}
}

// A role is what a tool does to files. EditsFiles and TouchesFiles depend on the order of the values.
type role uint8

const (
	unknownTool role = iota
	harmlessTool
	// shellTool runs a command line, which may be read-only.
	shellTool
	readTool
	writeTool
	editTool
	// editorTool reads, writes or edits, as its command argument says.
	editorTool
)

// knownTools are the names that coding agents give their tools, in lower case and without separators.
var knownTools = map[string]role{
	"read": readTool, "readfile": readTool, "readtextfile": readTool, "fileread": readTool, "view": readTool, "viewfile": readTool,
	"openfile": readTool, "cat": readTool, "getfile": readTool, "getfilecontents": readTool, "getfilecontent": readTool,
	"write": writeTool, "writefile": writeTool, "filewrite": writeTool, "writetofile": writeTool, "createfile": writeTool, "savefile": writeTool,
	"edit": editTool, "multiedit": editTool, "editfile": editTool, "fileedit": editTool, "strreplace": editTool, "replace": editTool,
	"searchreplace": editTool, "searchandreplace": editTool, "replaceinfile": editTool, "replacestringinfile": editTool, "editblock": editTool,
	"applydiff": editTool, "applypatch": editTool, "applyedit": editTool, "patch": editTool, "patchfile": editTool,
	"strreplaceeditor": editorTool, "strreplacebasededittool": editorTool, "texteditor": editorTool, "fileeditor": editorTool,
	"bash": shellTool, "shell": shellTool, "terminal": shellTool, "runcommand": shellTool, "executecommand": shellTool, "executebash": shellTool,
	"runshellcommand": shellTool, "runterminalcmd": shellTool, "execcommand": shellTool, "shellcommand": shellTool,
	"todowrite": harmlessTool, "runtests": harmlessTool, "websearch": harmlessTool, "webfetch": harmlessTool,
	"codebasesearch": harmlessTool, "filesearch": harmlessTool,
}

// harmlessVerbs begin the names of read-only tools.
var harmlessVerbs = []string{"get", "list", "ls", "search", "grep", "glob", "find", "read", "view", "think"}

// roleOf does not allocate, because it is asked about every tool call.
func (c Config) roleOf(name string) role {
	for _, list := range c.lists() {
		if slices.Contains(list.names, name) {
			return list.role
		}
	}
	name = withoutNamespace(name)
	var buffer [32]byte
	key := buffer[:0]
	for i := 0; i < len(name) && len(key) < cap(key); i++ {
		switch c := name[i]; {
		case 'A' <= c && c <= 'Z':
			key = append(key, c-'A'+'a')
		case c != '_' && c != '-':
			key = append(key, c)
		}
	}
	if known, ok := knownTools[string(key)]; ok {
		return known
	}
	for _, verb := range harmlessVerbs {
		if len(key) >= len(verb) && key[0] == verb[0] && string(key[:len(verb)]) == verb && !bytes.Contains(key, []byte("replace")) {
			return harmlessTool
		}
	}
	return unknownTool
}

func withoutNamespace(name string) string {
	for i := len(name) - 1; i >= 0; i-- {
		if c := name[i]; c == '.' || c == '/' || c == ':' || c == '_' && i > 0 && name[i-1] == '_' {
			return name[i+1:]
		}
	}
	return name
}

// EditsFiles reports whether calls to the named tool can be edits.
func (c Config) EditsFiles(tool string) bool { return c.roleOf(tool) >= editTool }

// TouchesFiles reports whether a Workspace reads the arguments and result of the named tool.
func (c Config) TouchesFiles(tool string) bool { return c.roleOf(tool) >= shellTool }

// MayRewrite reports whether the named tool may change a file in some other way than by an edit.
func (c Config) MayRewrite(tool string) bool {
	kind := c.roleOf(tool)
	return kind == unknownTool || kind == shellTool || kind == writeTool
}

// Edits returns the edits that a tool call asks for, if it is one to an edit tool in a known shape.
func (c Config) Edits(tool, arguments string) []Edit {
	if !c.EditsFiles(tool) {
		return nil
	}
	return parseArguments(arguments).edits()
}

// The names under which tools take the same things, in lower case and without separators.
var (
	pathKeys    = []string{"filepath", "path", "file", "filename", "targetfile", "absolutepath", "relativepath"}
	searchKeys  = []string{"oldstring", "oldstr", "oldtext", "search", "old", "find"}
	replaceKeys = []string{"newstring", "newstr", "newtext", "replace", "new", "replacement"}
	diffKeys    = []string{"diff", "patch", "input"}
	contentKeys = []string{"content", "filetext", "contents", "text"}
	// rangeKeys ask for part of a file.
	rangeKeys = []string{"offset", "limit", "viewrange", "startline", "endline", "linerange", "lines", "range", "start", "end",
		"head", "tail", "maxlines", "maxbytes", "length", "linenumber", "startlineoneindexed"}
)

// arguments are a JSON object whose keys are in lower case, without separators.
type arguments []argument

type argument struct {
	key   string
	value rawjson.Value
}

// parseArguments returns nothing for text that is neither a JSON object nor a bare patch envelope.
func parseArguments(text string) arguments {
	if len(text) > 2*limitFile {
		return nil
	}
	if strings.HasPrefix(text, applyPatchStart) {
		return arguments{{"input", parseJSON(rawjson.Quote(text))}}
	}
	return argumentsOf(parseJSON(text))
}

// parseJSON returns a Missing value for text that is no JSON.
func parseJSON(text string) rawjson.Value {
	value, _ := new(rawjson.Parser).Parse(text)
	return value
}

func argumentsOf(object rawjson.Value) arguments {
	args := make(arguments, 0, 4)
	for key, value := range object.Members() {
		args = append(args, argument{key, value})
	}
	// Which of two spellings of a key counts does not depend on their order.
	slices.SortStableFunc(args, func(a, b argument) int { return strings.Compare(a.key, b.key) })
	for i := range args {
		args[i].key = strings.ReplaceAll(strings.ToLower(args[i].key), "_", "")
	}
	return args
}

func (a arguments) get(key string) rawjson.Value {
	for i := len(a) - 1; i >= 0; i-- {
		if a[i].key == key {
			return a[i].value
		}
	}
	return rawjson.Value{}
}

// text returns the first of the keys that holds a string.
func (a arguments) text(keys ...string) (string, bool) {
	for _, key := range keys {
		if value := a.get(key); value.Kind() == rawjson.String {
			return value.Str(), true
		}
	}
	return "", false
}

func (a arguments) path() string {
	name, _ := a.text(pathKeys...)
	return name
}

func (a arguments) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return a.get(key).Set() && a.get(key).Raw() != "false" })
}

func (a arguments) edits() []Edit {
	if diff, ok := a.text(diffKeys...); ok {
		found := ParseText(diff)
		if len(found) == 1 && a.path() != "" {
			found[0].Path = a.path()
		}
		return found
	}
	items := []arguments{a}
	if list := a.get("edits"); list.Kind() == rawjson.Array {
		items = nil
		for object := range list.Elements() {
			items = append(items, argumentsOf(object))
		}
	}
	edit := Edit{Path: a.path()}
	for _, item := range items {
		hunk, ok := item.hunk()
		if !ok {
			return nil
		}
		edit.Hunks = append(edit.Hunks, hunk)
	}
	if edit.Path == "" || len(items) == 0 {
		return nil
	}
	return []Edit{edit}
}

func (a arguments) hunk() (Hunk, bool) {
	search, searches := a.text(searchKeys...)
	replace, replaces := a.text(replaceKeys...)
	expected, _ := strconv.ParseFloat(cmp.Or(a.get("expectedreplacements").Raw(), "1"), 64)
	// The editor tool takes a missing new_str as a deletion. A pattern or a range of lines changes what matches.
	ok := searches && (replaces || a.get("command").Str() == "str_replace") && !a.hasAny("useregex", "regex", "isregex", "ignorecase", "startline", "occurrence")
	return Hunk{Search: search, Replace: replace, All: a.hasAny("replaceall", "allowmultiple") || expected > 1}, ok
}
