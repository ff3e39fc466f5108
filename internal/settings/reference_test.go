package settings

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite docs/flags.md")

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
	const path = "../../docs/flags.md"
	backticks := strings.NewReplacer("´", "`")
	client, _, _ := strings.Cut(Reference(&Client{}), "\n### Settings file")
	member, _, _ := strings.Cut(Reference(&FleetMember{}), "\n### HAProxy")
	want := backticks.Replace(introduction) + Reference(&Run{}) + backticks.Replace(memberIntroduction) + member + backticks.Replace(clientIntroduction) + client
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
		t.Errorf("docs/flags.md is out of date; run make generate:\n%s", diff)
	}
}
