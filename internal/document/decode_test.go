package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

var lenient, strict = Rules{MaxValues: 100, MaxDepth: 8}, Rules{MaxValues: 100, MaxDepth: 8, Strict: true}

func decode(t *testing.T, rules Rules, name, text string) []*Value {
	t.Helper()
	docs, err := rules.Decode(name, []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return docs
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		rules            Rules
		name, text, want string
	}{
		{lenient, "a.yaml", "cpus: 1.0\nenv: {A: 1.10, B: 010, C: true}", `[{"cpus":1,"env":{"A":"1.10","B":"010","C":"true"}}]`},
		{lenient, "a.JSON", `{"cpus": 1.0, "env": {"A": 1.10}, "tty": true}`, `[{"cpus":1,"env":{"A":"1.10"},"tty":true}]`},
		{lenient, "a.yaml", "a: no\nb: 2026-01-02\nc: .inf\nd: null\ne:\n", `[{"a":"no","b":"2026-01-02","c":".inf","d":null}]`},
		{lenient, "a.yaml", "- &a {x: 1, y: 1}\n- {y: 2, <<: [*a, {x: 3, z: 3}]}", `[[{"x":1,"y":1},{"x":1,"y":2,"z":3}]]`},
		{lenient, "a.yaml", "---\na: 1\n---\n---\n'<<': 2\n", `[{"a":1},{"\u003c\u003c":2}]`},
		{strict, "a.yaml", "a: 1.50\nb: 9007199254740993", `[{"a":1.50,"b":9007199254740993}]`},
	} {
		var plain []any
		for _, doc := range decode(t, c.rules, c.name, c.text) {
			plain = append(plain, doc.Plain(false, "env"))
		}
		if got, err := json.Marshal(plain); string(got) != c.want {
			t.Errorf("%q gives %s, %v\nwant %s", c.text, got, err, c.want)
		}
	}
}

func TestAFaultHasItsLine(t *testing.T) {
	for _, c := range []struct {
		rules            Rules
		name, text, want string
	}{
		{lenient, "a.yaml", "# nothing\n---\n", "1: the file is empty"},
		{lenient, "a.json", " \r\n", "1: the file is empty"},
		{lenient, "a.json", "{\r\n\"a\": 1,\r\n}", "3: bad JSON"},
		{lenient, "a.json", "{\n\"a\": 1e999}", "2: the number is too large"},
		{lenient, "a.json", "{\"a\": 1,\n\"a\": 2}", `2: "a" is there twice`},
		{lenient, "a.yaml", "a:\n  b: 1\n  c: 2\n d: 3\ne: 4\n", "4: bad YAML"},
		{lenient, "a.yaml", "a: 1\nb: *nowhere\nc: 2\n", "2: bad YAML"},
		{lenient, "a.yaml", "a: 1\nb: \xfc\n", "2: the text is not UTF-8"},
		{lenient, "a.yaml", "a: 1\n[b]: 2\n", "2: a key must be text"},
		{lenient, "a.yaml", "a: 1\n<<: 2\n", "2: << merges only mappings"},
		{lenient, "a.yaml", "a: 1\nb: &b [*b]\n", "2: values are nested deeper than the limit of 8"},
		{lenient, "a.json", "[" + strings.Repeat("1,", 100) + "1]", "1: with its aliases expanded, the file is past the limit of 100 values"},
		{strict, "a.yaml", "a: 1\nb: 0x10\n", "2: write the value as a plain number"},
		{strict, "a.yaml", "a: 1\nb: ~\n", `2: "b" has no value`},
	} {
		docs, err := c.rules.Decode(c.name, []byte(c.text))
		if fault, ok := errors.AsType[*Fault](err); !ok || !strings.HasPrefix(fmt.Sprint(fault.Line, ": ", fault), c.want) {
			t.Errorf("%q gives %v, %#v\nwant %s", c.text, docs, err, c.want)
		}
	}
}

func TestAValueIsFoundAndChecked(t *testing.T) {
	for name, text := range map[string]string{
		"a.yaml": "app:\n  user: null\n  instances: 3\n  cpus: 0.5\n",
		"a.json": "{\"app\": {\n\"user\": null,\n\"instances\":\n3, \"cpus\": 0.5}}",
	} {
		doc := decode(t, lenient, name, text)[0]
		if doc.Get("app", "user") != nil || doc.Get("app", "cpus", "x").Str() != "" || len(doc.WithoutNulls().Get("app").Items) != 2 {
			t.Errorf("%s: a null, or a key below a number, is not absent", name)
		}
		instances := doc.Get("app", "instances")
		if n, err := instances.Whole(0, 3); n != 3 || err != nil || instances.Line != 3 || instances.File != name {
			t.Errorf("%s: got %d, %v from %+v", name, n, err, instances)
		}
		_, large := instances.Whole(0, 2)
		_, fraction := doc.Get("app", "cpus").Whole(0, 2)
		const want = "instances must be a whole number from 0 to 2\ncpus must be a whole number from 0 to 2\napp must be text, not a mapping"
		if err := errors.Join(large, fraction, instances.Is(Text), doc.Get("app").Is(Text)); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
