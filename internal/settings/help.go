package settings

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

const helpWidth = 110

// everySetting holds each key that some command reads. Client's are all among Run's.
func everySetting() *Set { return Bind(pflag.NewFlagSet("", pflag.ContinueOnError), &Run{}) }

// Usage lists flags under the headings of their groups, after the command's own.
func Usage(flags *pflag.FlagSet) string {
	titles := []string{"Flags"}
	sections := map[string]*pflag.FlagSet{"Flags": {}}
	flags.VisitAll(func(f *pflag.Flag) {
		title := "Flags"
		shown := *f
		if section := f.Annotations[sectionAnnotation]; section != nil {
			title = section[0]
			// pflag hides an empty default only for its own types, and judges others by their current value.
			if f.DefValue != "" && f.DefValue != "false" {
				shown.Usage += " (default " + f.DefValue + ")"
			}
			if old := legacyVariables[f.Name]; old != nil {
				shown.Usage += " [$" + old[0] + "]"
			}
			shown.Value, shown.DefValue = blank{f.Value}, ""
		}
		if sections[title] == nil {
			titles = append(titles, title)
			sections[title] = &pflag.FlagSet{}
		}
		sections[title].AddFlag(&shown)
	})
	var out strings.Builder
	for _, title := range titles {
		if sections[title].HasAvailableFlags() {
			fmt.Fprintf(&out, "\n%s:\n%s", title, sections[title].FlagUsagesWrapped(helpWidth))
		}
	}
	if len(titles) > 1 {
		out.WriteString("\nA setting can also come from a variable (--data-dir from PACER_DATA_DIR) or from the --config file.\n" +
			"A flag wins over a variable, and a variable over the file.\n")
	}
	return out.String()
}

// blank hides a flag's value from help.
type blank struct{ pflag.Value }

func (blank) String() string { return "" }
