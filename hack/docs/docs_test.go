// Package docs checks the manual against the tree.
package docs

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var root = os.DirFS("../..")

// files returns the content of the product's files that have the suffix.
func files(t *testing.T, suffix string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "hack", "testdata"}, entry.Name()):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix) && !strings.HasSuffix(name, "_test.go"):
			content, err := fs.ReadFile(root, name)
			found[name] = string(content)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func captures(pattern string, texts ...string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		all = append(all, match[1])
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestEveryMetricIsDocumented(t *testing.T) {
	code := captures(`(?:Name: +|\()"(pacer_[a-z_]+)",`, slices.Collect(maps.Values(files(t, ".go")))...)
	manual := captures("(?m)^\\| `(pacer_[a-z_]+)`", files(t, ".md")["docs/reference/metrics.md"])
	if diff := cmp.Diff(code, manual); diff != "" || len(code) == 0 {
		t.Errorf("docs/reference/metrics.md (-code +manual):\n%s", diff)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for name, text := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, text) {
			target, anchor, _ := strings.Cut(link, "#")
			if target == "" {
				target = path.Base(name)
			}
			target = path.Join(path.Dir(name), target)
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s, which has no such heading", name, link)
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, heading := range captures(`(?m)^#+ (.+)$`, page) {
		heading = regexp.MustCompile(`[^a-z0-9 _-]`).ReplaceAllString(strings.ToLower(heading), "")
		all = append(all, strings.ReplaceAll(heading, " ", "-"))
	}
	return all
}

func TestEveryKindIsDocumented(t *testing.T) {
	code := captures(`(?m)^    listKind: (\w+)List$`, slices.Collect(maps.Values(files(t, ".yaml")))...)
	table, _, _ := strings.Cut(files(t, ".md")["docs/reference/kinds.md"], "\n## ")
	if diff := cmp.Diff(code, firstColumn(table)); diff != "" || len(code) == 0 {
		t.Errorf("docs/reference/kinds.md (-code +manual):\n%s", diff)
	}
}
