package settings

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/reference/flags.md")

const introduction = `# Flags

<!-- Generated from internal/settings by "make generate". -->

Each setting comes from a flag, a variable or the file named by ´--config´, in that order of precedence.
A wrong or missing one stops ´pacer run´ at once with exit code 2. Other commands exit 1 for any error, and 3 if they give up waiting.

- **Lists.** Repeat the flag. In a variable write ´a,b´ or ´[a, b]´, and in the file a YAML list.
- **Switches.** ´--flag´ turns one on and ´--flag=false´ off. Variables take ´true´ or ´false´ in any case.
- **Durations** are seconds (´30´) or have a unit (´2m´).
- **Empty variables** count as unset.
- **Secrets** are safest in files, which are read again when they change.
- **The config file** is keyed by flag name, and several commands can share one. Relative paths start at the
  working directory. It and every file that a flag below reads may hold up to 1 MiB.

´´´yaml
marathon: [http://marathon-1:8080, http://marathon-2:8080]
partition: [mesos]
hostname: bigip.example.com
username: pacer
password-file: /run/secrets/bigip
health-check: true
´´´

The flags and variables of F5's marathon-bigip-ctlr work as they did, including ´-m URL1 URL2´ and shortened
flags such as ´--part´. Two things differ: certificates are verified unless you say otherwise, and a Python
´--log-format´ gives pacer's own text format. A ´PACER_´ variable wins over the older name beside it.
marathon-lb's flags and variables have [a table of their own](marathon-lb.md#labels-flags-variables-and-endpoints).

## ´pacer run´
`

const memberIntroduction = `
## ´pacer haproxy´

A member of a [fleet](haproxy.md#a-fleet) also takes the flags above under HAProxy, Monitoring and Changes, except ´--dry-run´
and ´--require-approval´. It too exits with code 2 for a wrong setting.
`

const clientIntroduction = `
## Commands that talk to a running pacer

´--kubeconfig´, ´--context´ or ´--data-dir´ wins. With none of them pacer uses ´./pacer-data´ if it is there, and otherwise
kubectl's usual rules.
`

func TestFlagReference(t *testing.T) {
	const path = "../../docs/reference/flags.md"
	backticks := strings.NewReplacer("´", "`")
	client, _, _ := strings.Cut(reference(&Client{}), "\n### Settings file")
	member, _, _ := strings.Cut(reference(&FleetMember{}), "\n### HAProxy")
	want := backticks.Replace(introduction) + reference(&Run{}) + backticks.Replace(memberIntroduction) + member + backticks.Replace(clientIntroduction) + client
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("docs/reference/flags.md is out of date; run make generate:\n%s", diff)
	}
}

// reference returns Markdown tables of the groups' settings.
func reference(groups ...Group) string {
	var out strings.Builder
	section := ""
	for _, st := range Bind(pflag.NewFlagSet("", pflag.ContinueOnError), groups...).settings {
		if title := st.flag.Annotations[sectionAnnotation][0]; title != section {
			section = title
			fmt.Fprintf(&out, "\n### %s\n\n| Flag | Variables | Default | Meaning |\n|---|---|---|---|\n", title)
		}
		argument, usage := pflag.UnquoteUsage(st.flag)
		names := "`" + strings.TrimSpace("--"+st.flag.Name+" "+strings.ToUpper(argument)) + "`"
		if st.flag.Shorthand != "" {
			names += ", `-" + st.flag.Shorthand + "`"
		}
		value := ""
		if st.flag.DefValue != "" {
			value = "`" + st.flag.DefValue + "`"
		}
		usage = strings.ToUpper(usage[:1]) + usage[1:]
		fmt.Fprintf(&out, "| %s | `%s` | %s | %s. |\n", names, strings.Join(st.variables[:min(2, len(st.variables))], "`, `"), value, usage)
	}
	return out.String()
}
