package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualNamesRealCommandsAndFlags(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	parts, err := filepath.Glob("../../docs/*/*.md")
	must(t, err)
	pages = append(pages, parts...)
	var (
		fenced  = regexp.MustCompile("(?s)```(?:sh|console)\n.*?```")
		inBlock = regexp.MustCompile(`(?m)^ *(?:\$ )?pacer ([^#|>\n]+)`)
		inText  = regexp.MustCompile("(?m)(?:^    |`)pacer ([^#|>`\n]+)")
		flag    = regexp.MustCompile(`(?:^| )--([a-z-]+)`)
		word    = regexp.MustCompile(`^[a-z]+$`)
	)
	root, checked := newRootCommand(nil), 0
	root.InitDefaultCompletionCmd()
	for _, page := range append(pages, "../../README.md", "../../config/samples/README.md") {
		content, err := os.ReadFile(page)
		must(t, err)
		text := strings.ReplaceAll(string(content), "\\\n", " ")
		lines := inBlock.FindAllStringSubmatch(strings.Join(fenced.FindAllString(text, -1), "\n"), -1)
		for _, line := range append(lines, inText.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1)...) {
			checked++
			words, err := fromMarathonLB(root, strings.Fields(line[1]))
			if err != nil {
				t.Errorf("%s: %q: %v", page, line[1], err)
				continue
			}
			line[1] = strings.Join(words, " ")
			cmd, rest, err := root.Find(words)
			if err != nil || (cmd.HasSubCommands() && len(rest) > 0 && word.MatchString(rest[0])) {
				t.Errorf("%s: there is no command %q: %v", page, line[1], err)
				continue
			}
			cmd.InitDefaultHelpFlag()
			cmd.InitDefaultVersionFlag()
			for _, name := range flag.FindAllStringSubmatch(line[1], -1) {
				if cmd.Flag(name[1]) == nil {
					t.Errorf("%s: %s has no flag --%s", page, cmd.CommandPath(), name[1])
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("found only %d command lines", checked)
	}
}
