package defaults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/go-logr/logr"
)

type tree map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (files tree) write(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func powerShell(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestFilesAreMergedDeeply(t *testing.T) {
	const want = `{"constraints":[["hostname","UNIQUE"]],"cpus":0.5,"env":{"DAY":"2026-01-02","KEY":{"secret":"s"},"TOWN":"Zürich"}}`
	const asYAML = "cpus: 0.5\nenv:\n  DAY: 2026-01-02\n  KEY: {secret: s}\n  TOWN: Zürich\nconstraints: [[hostname, UNIQUE]]\n"
	for name, files := range map[string]tree{
		"one":         {"a.json": want},
		"BOM":         {"a.JSON": "\ufeff" + want + "\r\n"},
		"UTF-16":      {"a.yml": powerShell(strings.ReplaceAll(asYAML, "\n", "\r\n"))},
		"other files": {"a.yaml": asYAML, "README.md": "{", ".a.yaml.swp": "{", "a.yaml~": "{", ".git/x.json": "{", "none.json": "{}"},
		"several": {
			"a.json":      "{\n\t\"env\": {\"TOWN\": \"Z\\u00fcrich\"},\n\t\"cpus\": 0.5\n}",
			"team/b.yaml": "---\nenv: {<<: {DAY: 2026-01-02, KEY: overridden}, KEY: {secret: s}}\n---\nconstraints: [[hostname, UNIQUE]]\n---\n",
		},
	} {
		if got, err := Read(files.write(t, t.TempDir())); string(got) != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestAnErrorNamesItsPlaceAndCause(t *testing.T) {
	bomb := "container:\n  a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s1]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for want, files := range map[string]tree{
		"has no .json, .yaml or .yml file":            {"README": ""},
		"a.json is empty":                             {"a.json": "\n", "b.json": "{}"},
		"a.yaml is empty":                             {"a.yaml": "# env:\n"},
		"a.json:3: bad JSON":                          {"a.json": "{\n\"env\": {\n\"A\": \"1"},
		"a.json:2: bad JSON":                          {"a.json": "{}\n{}"},
		"a.yaml:2: bad YAML":                          {"a.yaml": "env:\n\tA: b\n"},
		`a.yaml:2: "env" has no value`:                {"a.yaml": "mem: 1\nenv:\n"},
		`a.json:1: "user" has no value`:               {"a.json": `{"user": null}`},
		`b.yaml:2: "env.A" is already set at a.json:`: {"a.json": `{"env": {"A": "1"}}`, "b.yaml": "env:\n  A: '1'\n"},
		`b.json:1: "uris" is already set`:             {"a.json": `{"uris": ["a"]}`, "b.json": `{"uris": ["b"]}`},
		`a.json:2: "mem" is there twice`:              {"a.json": "{\"mem\": 1,\n\"mem\": 2}"},
		`a.yaml:2: "mem" is there twice`:              {"a.yaml": "mem: 1\nmem: 2"},
		`"args" cannot go with "cmd"`:                 {"a.yaml": "cmd: a", "b.yaml": "args: [b]"},
		"a.json:1: expected an object":                {"a.json": "[]"},
		`a.yaml:1: "id" belongs to each app`:          {"a.yaml": "id: /web"},
		`a.yaml:1: "instances" belongs to each app`:   {"a.yaml": "instances: 3"},
		"HAPROXY_DEPLOYMENT_GROUP belongs to each":    {"a.yaml": "labels: {HAPROXY_DEPLOYMENT_GROUP: all}"},
		`a.yaml:1: "lables" is not a field`:           {"a.yaml": "lables: {a: b}"},
		`must be spelt "healthChecks"`:                {"a.yaml": "healthchecks: []"},
		`"mem" must be a number`:                      {"a.yaml": "mem: 1G"},
		`a.yaml:2: "DEBUG" in env must be text`:       {"a.yaml": "env:\n  DEBUG: true"},
		"a.yaml:1: write the value as a plain number": {"a.yaml": "mem: 010"},
		`a.yaml:1: the tag is not supported`:          {"a.yaml": "user: !include who"},
		"a.yaml:2: ":                                  {"a.yaml": "mem: 1\nhealthChecks: [{path: 5}]"},
		"a.yaml:2: the text is not UTF-8":             {"a.yaml": "mem: 1\nuser: Z\xfcrich"},
		"are larger than the limit of 32 KiB":         {"a.yaml": "cmd: " + strings.Repeat("x", maxBytes)},
		"past the limit of 32768 values":              {"a.yaml": bomb},
		"nested deeper":                               {"a.yaml": "container: &c {a: *c}"},
	} {
		dir := files.write(t, t.TempDir())
		if got, err := Read(dir); got != nil || !strings.Contains(strings.ReplaceAll(fmt.Sprint(err), dir+"/", ""), want) {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestWatchFollowsASwappedLinkAndReportsWhatBreaks(t *testing.T) {
	base := t.TempDir()
	dir := filepath.Join(base, "current")
	point := func(name string, files tree) {
		must(t, os.Symlink(files.write(t, filepath.Join(base, name)), dir+".new"))
		must(t, os.Rename(dir+".new", dir))
	}
	outcomes := make(chan string, 1000)
	expect := func(want string) {
		t.Helper()
		for deadline, got := time.After(time.Minute), ""; !strings.Contains(got, want); {
			select {
			case got = <-outcomes:
			case <-deadline:
				t.Fatalf("the last outcome is %s, want %s", got, want)
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		Watch(ctx, dir, logr.Discard(), func(values []byte, err error) { outcomes <- fmt.Sprintf("%s %v", values, err) })
	})
	defer running.Wait()
	defer cancel()

	expect("no such file")
	point("one", tree{"a.yaml": "mem: 1"})
	expect(`{"mem":1} <nil>`)
	point("two", tree{"a.yaml": "mem: 2", "b.json": `{"cpus": 1}`})
	expect(`{"cpus":1,"mem":2} <nil>`)
	tree{"b.json": `{"cpus"`}.write(t, dir)
	expect("b.json:1: bad JSON")
	must(t, os.Remove(filepath.Join(dir, "b.json")))
	expect(`{"mem":2} <nil>`)
	must(t, os.Symlink("nowhere", filepath.Join(dir, "c.yaml")))
	expect("c.yaml: the link cannot be followed")
}
