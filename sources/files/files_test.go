package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// inFolder writes the files into a new working directory.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func describe(apps []*workload.App) []string {
	var lines []string
	for _, app := range apps {
		line := string(app.ID)
		if app.Err != nil {
			line += " " + app.Err.Error()
		}
		lines = append(lines, line)
	}
	return lines
}

func TestShapes(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\r\n\"id\":\"/a\"}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		name  string
		files map[string]string
		want  []string
	}{
		{"a reply", map[string]string{"f.json": `{"apps":[{"id":"/b"},null,{"id":"/a"}]}`}, []string{"/a", "/b"}},
		{"an empty cluster", map[string]string{"f.json": `{"apps":[]}`}, nil},
		{"a list", map[string]string{"f.json": ` [{"id":"a"}]`}, []string{"/a"}},
		{"a wrapped app", map[string]string{"f.json": `{"app":{"id":"/a"}}`}, []string{"/a"}},
		{"apps in a row", map[string]string{"f.json": "{\"id\":\"/a\"}\n{\"id\":\"/b\"}"}, []string{"/a", "/b"}},
		{"groups", map[string]string{"f.json": `{"id":"shop","apps":[{"id":"web"}],"groups":[{"id":"db","apps":[{"id":"main"},{"id":"../cache"},{"id":"/shop/db/x"}]}]}`},
			[]string{"/shop/cache", "/shop/db/main", "/shop/db/x", "/shop/web"}},
		{"YAML documents", map[string]string{"f.YML": "---\nid: a\n---\n---\napps:\n- id: b\n"}, []string{"/a", "/b"}},
		{"a BOM", map[string]string{"f.json": "\ufeff{\"id\":\"/a\"}"}, []string{"/a"}},
		{"UTF-16", map[string]string{"f.json": utf16}, []string{"/a"}},
		{"a tree", map[string]string{"x/y/b.yaml": "id: b", "a.json": `{"id":"a"}`, "README.md": "#", ".git/c.json": "{", "._a.json": "{"}, []string{"/a", "/b"}},
		{"two definitions", map[string]string{"a.json": `{"id":"a","ports":[1]}`, "b.yaml": "\nid: /a"},
			[]string{"/a", "/a"}},
		{"an app of the wrong shape", map[string]string{"f.json": "[{\"id\":\"a\"},\n{\"id\":\"b\",\"ports\":80}]"},
			[]string{"/a", "/b f.json:2: ports: found a JSON number where a list belongs"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			inFolder(t, tc.files)
			apps, err := Load(".", nil)
			if diff := cmp.Diff(tc.want, describe(apps)); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	for _, tc := range []struct{ file, text, want string }{
		{"f.json", "{\n\"id\": \"a\",\n}", "f.json:3: bad JSON"},
		{"f.json", "{\"id\":\"a\"}\n{\"id\":\"b\"}\n{\n\"id\" 1}\n\n", "f.json:4: bad JSON"},
		{"f.json", "{\n\"apps\": [\n", "f.json:2: bad JSON"},
		{"f.json", " \n", "f.json: it is empty"},
		{"f.json", `{"message":"Unauthorized"}`, `f.json:1: expected an app with an "id"`},
		{"f.json", "[\n{\"id\":\"a\"},\n{\"cmd\":\"x\"}]", `f.json:3: expected an app with an "id"`},
		{"f.json", `{"apps":{}}`, "must be lists"},
		{"f.json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "limit of 64"},
		{"f.yaml", "id: a\nid: b\n", `f.yaml:2: "id" is there twice`},
		{"f.yaml", "id: a\ntasks: [" + strings.Repeat("{},", 600_000) + "]", "f.yaml: it has more than the limit of 1000000 keys"},
		{"f.json", `{"id":"a","tasks":[` + strings.Repeat("{},", 2_000_001) + "{}]}", "f.json: the input has more than the limit of 2000000"},
		{"f.json", `{"id":"a","tasks":[` + strings.Repeat("null,", 200_001) + "{}]}", "f.json:1: the app has more than the limit of 200000"},
		{"f.yaml", "id: a\n---\nwords\n", "f.yaml:3: expected an app"},
		{"f.yaml", "# nothing\n", "f.yaml: it is empty"},
		{"f.txt", "", "the folder has no .json"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			inFolder(t, map[string]string{tc.file: tc.text})
			if _, err := Load(".", nil); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSizeLimit(t *testing.T) {
	inFolder(t, map[string]string{"f.json": ""})
	if err := os.Truncate("f.json", sizeLimit+1); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"f.json", "."} {
		if _, err := Load(path, nil); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
