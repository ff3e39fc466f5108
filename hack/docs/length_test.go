package docs

import (
	"path"
	"strings"
	"testing"
)

// Examples and tables count too, as they do for wc -w.
func TestTheTutorialAndGuidesAreShort(t *testing.T) {
	const limit = 10_000
	words, total := map[string]int{}, 0
	for name, text := range files(t, ".md") {
		if name == "docs/tutorial.md" || path.Dir(name) == "docs/guides" {
			words[name] = len(strings.Fields(text))
			total += words[name]
		}
	}
	if words["docs/tutorial.md"] == 0 || len(words) == 1 {
		t.Fatalf("the tutorial or the guides are missing: %v", words)
	}
	if total >= limit {
		t.Errorf("they have %d words, and must stay under %d; move fine points to docs/reference: %v", total, limit, words)
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	pages := files(t, ".md")
	for name := range pages {
		link, inManual := strings.CutPrefix(name, "docs/")
		if inManual && name != index && !strings.Contains(pages[index], "]("+link+")") {
			t.Errorf("%s has no link to %s", index, link)
		}
	}
}
