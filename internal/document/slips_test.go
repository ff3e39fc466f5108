package document

import (
	"strings"
	"testing"
)

func TestASyntaxErrorNamesACommonCause(t *testing.T) {
	for _, c := range []struct{ name, text, ending string }{
		{"a.yaml", "a:\n\tb: 1\n", "not tabs"},
		{"a.yaml", "a:\u00a01\nb: 2\n", "type a space in its place"},
		{"a.yaml", "```yaml\na: 1\n```\n", "round the text"},
		{"a.json", "{\n\u00a0\"a\": 1}", "type a space in its place"},
		{"a.json", "{\"a\": 1 // one\n}", "no comments"},
		{"a.json", "{\"a\": [1],\n}", "after the last entry"},
		{"a.json", "{“a”: 1}", `straight quotes, "`},
		{"a.json", `{"a": "http://b" "c": 1}`, "after object key:value pair"},
	} {
		_, err := Rules{MaxValues: 9, MaxDepth: 9}.Decode(c.name, []byte(c.text))
		if err == nil || !strings.HasSuffix(err.Error(), c.ending) {
			t.Errorf("%q gives %v, want it to end in %q", c.text, err, c.ending)
		}
	}
}
