package outcomes

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/span"
)

func utf16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

// Each of these says that trace a1 succeeded and trace b2 failed.
var sameFile = map[string]string{
	"clean":            "trace_id,success\na1,1\nb2,0\n",
	"tabs":             "trace_id\tnote\tsuccess\na1\t\t1\nb2\t\t0",
	"semicolons":       "sep=;\ntrace_id;success\na1;1,0\nb2;0,0\n",
	"pipes":            "trace_id | success\na1 | yes\nb2 | no\n",
	"letter case":      "Trace ID,SUCCESS\nA1,TRUE\n0xB2,False\n",
	"title rows":       "Nightly \"run, success\n\n,,\ntraceId,success\na1,pass\nb2,fail\n",
	"empty rows":       "trace_id,success,\n\na1,1.0,\n,,\n  \n# rerun\nb2,0.00\n",
	"BOM and CRLF":     "\ufefftrace_id,success\r\na1,1\r\nb2,0\r\n",
	"CR":               "trace_id,success\ra1,1\rb2,0\r",
	"UTF-16":           utf16("trace_id\tsuccess\r\na1\t1\r\nb2\t0\r\n"),
	"quoted":           "\"success\", \"note\", \"trace_id\"\n\"1\", \"two\nlines, \"\"x\"\"\", \"a1\"\n0,,b2\n",
	"bare quotes":      "trace_id\tsuccess\tscore\na1\t1\t{\"db\":1}\nb2\t0\t5\" disk\n",
	"pasted":           "trace_id,success\n\u00a0a1\u200b, 1 \n00000000-0000-0000-0000-0000000000b2,0,,\n",
	"joined files":     "trace_id,success\na1,\na1,1\n\ufefftrace_id,success\nb2,0\na1,true\na1,n/a\n",
	"both kinds of id": "conversation_id,trace_id,success\nc,a1,1\nc,b2,0\n",
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range sameFile {
		got, account, err := applied(t, []string{text}, traces(0xa1), traces(0xb2))
		if err != nil || got != "success failure" || account.Unmatched.Rows != 2 {
			t.Errorf("%s: got %s and %+v, %v", name, got, account, err)
		}
	}
}

var badFiles = map[string]string{
	"":                   "no header found",
	"id,success\na1,1\n": "no header found",
	"trace_id,reward\n":  "no header found",
	strings.Repeat("\n", limitTitleLines+1) + "trace_id,success\na1,1\n": "no header found",
	"title\ntrace_id,success\n\n":                                        "line 2: the header has no rows",
	"trace_id,success,Success\n":                                         `line 1: two columns are named "success"`,
	"t\ntrace_id,success\n\na1,0.5\n":                                    `line 4: success is "0.5"`,
	"trace_id,success\na1,2\n":                                           `line 2: success is "2"`,
	"trace_id,success\na1,1\nA1,0\n":                                     "is a failure here and a success on line 2",
	"conversation_id,success\nc,0\nc,1\n":                                `line 3: "c" is a success here`,
	"trace_id,success\n1.23E+31,1\n":                                     `line 2: trace_id "1.23E+31"`,
	"trace_id,success\n0x,1\n":                                           `line 2: trace_id "0x"`,
	"trace_id,success\n" + strings.Repeat("a", 33) + ",1\n":              "is not up to 32 hex digits",
	"trace_id,success\n,1\n":                                             "line 2: the row has an outcome but no id",
	"trace_id,task,success\na1,x,1,0\n":                                  "line 2: 4 fields under a header of 3",
	"trace_id,success,note\na1,1,\"open\nb2,0,x\n":                       "line 2: a quote opens here",
}

func TestAmbiguousFilesNameTheCause(t *testing.T) {
	for text, want := range badFiles {
		if _, err := parse([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func traces(ids ...byte) *tables.Conversation {
	c := &tables.Conversation{ID: "other"}
	for _, id := range ids {
		c.Traces = append(c.Traces, span.TraceID{15: id})
	}
	return c
}

// saved writes files into a new working directory, and returns their names: 1, 2 and so on.
func saved(t *testing.T, texts ...string) (names []string) {
	t.Chdir(t.TempDir())
	for i, text := range texts {
		names = append(names, strconv.Itoa(i+1))
		require.NoError(t, os.WriteFile(names[i], []byte(text), 0o600))
	}
	return names
}

// applied returns the outcomes that some files give to runs, which are paired by the attribute "task".
func applied(t *testing.T, files []string, runs ...*tables.Conversation) (string, *Account, error) {
	source, err := Open("task", Config{}, saved(t, files...)...)
	if err != nil {
		return "", nil, err
	}
	sets, account, err := source.Apply(Runs{Set: rowtest.SetOf(runs...)})
	if err != nil {
		return "", nil, err
	}
	return outcomesOf(source, sets[0]), account, nil
}

func outcomesOf(source *Source, set *tables.Set) string {
	var all []string
	for c := range set.Conversations {
		all = append(all, string(source.Of(c)))
	}
	return strings.Join(all, " ")
}

func TestOfFile(t *testing.T) {
	got, account, err := applied(t, []string{"trace_id,conversation_id,success\n1,,1\n2,,1\n3,,0\n4,,\n,chat-7,0\n5,,0\n"},
		traces(1, 2, 9), traces(3, 4), traces(1, 3, 2), traces(4), traces(9), &tables.Conversation{ID: "chat-7"})
	require.NoError(t, err)
	assert.Equal(t, "success failure conflicting unknown unknown failure", got)
	assert.Equal(t, []string{"1 has 1 id not in the traces, with 1 failure. They belong to other archives, or to runs that crashed before exporting."}, account.Warnings)

	source, err := Open("", Config{Attribute: "ignored.beside.a.file"}, "1")
	require.NoError(t, err)
	assert.Empty(t, source.Attributes())
	_, err = Open("", Config{}, "1", "missing.csv")
	assert.ErrorContains(t, err, "missing.csv")

	require.NoError(t, os.Truncate("1", limitOutcomesBytes+1))
	_, err = Open("", Config{}, "1")
	assert.ErrorContains(t, err, "at most 256 MiB")
}

func TestSeveralFiles(t *testing.T) {
	got, _, err := applied(t, []string{"trace_id,success\n1,1\n3,\n", "success\ttrace_id\n0\t2\n1\t1\n1\t3\n"}, traces(1), traces(2), traces(3))
	require.NoError(t, err)
	assert.Equal(t, "success failure success", got)

	_, _, err = applied(t, []string{"trace_id,success\n1,1\n", "conversation_id,success\n\nother,0\n"}, traces(1))
	assert.EqualError(t, err, `conversation "other" is a success by "00000000000000000000000000000001" (1, line 2) and a failure by "other" (2, line 3); keep one of the two`)
}

func TestOfAttribute(t *testing.T) {
	source, _ := Open("", Config{Attribute: "task.ok"})
	none, _ := Open("", Config{})
	for values, want := range map[string]Outcome{
		"": Unknown, "true": Success, "0": Failure, "1 true": Success, "false true": Conflicting, "0.5 1": Unreadable, "1 maybe": Unreadable,
	} {
		c := &tables.Conversation{Attributes: map[string][]string{"task.ok": strings.Fields(values)}}
		if got := source.Of(c); got != want || got.Known() != (want == Success || want == Failure) {
			t.Errorf("%q: got %s, want %s", values, got, want)
		}
		if got := none.Of(c); got != Unknown {
			t.Errorf("%q with no source: got %s", values, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range sameFile {
		f.Add([]byte(text))
	}
	for text := range badFiles {
		f.Add([]byte(text))
	}
	for _, test := range junitFiles {
		f.Add([]byte(test.xml))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		results, err := parse(stored, "task")
		if err != nil {
			return
		}
		for _, r := range results {
			if len(r.keys) == 0 || r.line < 1 || !r.outcome.Known() && r.outcome != Unknown {
				t.Fatalf("bad result %+v", r)
			}
		}
	})
}
