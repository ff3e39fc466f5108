package gitops

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var webName = labels.ObjectName("/web", 0)

// webFile is the format that export writes.
var webFile = `# Written by pacer export from the labels of /web. Checksum 65e3009d
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: ` + webName + `
spec:
  declared:
    appPort:
      only: true
      servicePort: 80
    balance: round-robin
    bigip:
      partition: mesos
    listener:
      address: 192.0.2.1
      port: 80
    mode: tcp
    name: web_80
`

// stateOf gives each app a listener, and the labels written as name, value, name, value.
func stateOf(id workload.AppID, pairs ...string) *State {
	app := &workload.App{ID: id, Ports: []int{80}, Labels: map[string]string{"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1"}}
	for i := 0; i < len(pairs); i += 2 {
		app.Labels[pairs[i]] = pairs[i+1]
	}
	return FromApps([]*workload.App{app}, labels.Options{Partitions: []string{"mesos"}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inFolder moves the test to a new folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func export(t *testing.T, state *State, prune bool) (string, error) {
	t.Helper()
	folder, err := ReadFolder(".")
	must(t, err)
	var out strings.Builder
	err = folder.Export(state, ExportOptions{Prune: prune}, terminal.New(&out), terminal.New(io.Discard))
	return out.String(), err
}

func diff(t *testing.T, state *State) *Report {
	t.Helper()
	folder, err := ReadFolder(".")
	must(t, err)
	report, err := folder.Diff(state)
	must(t, err)
	return report
}

func fileHolds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("%s: %s", path, diff)
	}
}

func TestAFileWithNoAppPortStillApproves(t *testing.T) {
	_, body, _ := strings.Cut(webFile, "\n")
	earlier := "# Written by pacer export from the labels of /web.\n" + strings.Replace(body, "    appPort:\n      only: true\n      servicePort: 80\n", "", 1)
	inFolder(t, map[string]string{"web.yaml": earlier})
	_, err := export(t, stateOf("/web"), false)
	must(t, err)
	if got, _ := os.ReadFile("web.yaml"); strings.Contains(string(got), "appPort") {
		t.Errorf("export approved a port unasked:\n%s", got)
	}
}

func TestExportFormat(t *testing.T) {
	inFolder(t, nil)
	_, err := export(t, stateOf("/web"), false)
	must(t, err)
	fileHolds(t, webName+".yaml", webFile)
}

func TestOddKeysAndValuesComeBack(t *testing.T) {
	for _, odd := range []string{
		"<<", "no", "010", "1:30", "2001-01-01", "", "\n", " a\nb", "\ta\n", "a\n\n", "a\n---\nb", "a\r\nb", "a\u2028\nb", "\u00a0\ufeff",
		strings.Repeat("k", 230), strings.Repeat("<", 230), strings.Repeat("\t", 230), strings.Repeat("k  k\n", 40),
	} {
		inFolder(t, nil)
		state := stateOf("/web", "F5_0_IAPP_TEMPLATE", "t", "F5_0_IAPP_VARIABLE_<<", odd, "F5_0_IAPP_VARIABLE_"+odd, odd)
		_, err := export(t, state, false)
		must(t, err)
		folder, err := ReadFolder(".")
		must(t, err)
		if diff := cmp.Diff(map[string]string{"<<": odd, odd: odd}, folder.files[webName].object.Spec.Declared.BigIP.IApp.Variables); diff != "" {
			t.Errorf("%q (-labels +file):\n%s", odd, diff)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(webFile)
	must(t, err)
	for name, text := range map[string]string{
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(webFile, "\n", "\r\n"),
		"UTF-16":              utf16,
		"comments and quotes": strings.Replace(webFile, "mode: tcp", "# why\n    mode: 'tcp' # not http", 1),
		"among other kinds":   "---\n# nothing\n---\napiVersion: v1\nkind: Namespace\n---\n" + webFile + "---\n",
		"among pacer's kinds": "{apiVersion: pacer.dev/v1alpha1, kind: Evacuation}\n---\n" + webFile,
		"in a list":           "apiVersion: v1\nkind: List\nitems:\n-\n  " + strings.ReplaceAll(webFile, "\n", "\n  "),
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"team/a.yml": text, "kustomization.yaml": "resources: []", ".git/x.yaml": "[", "README.md": "["})
			if report := diff(t, stateOf("/web")); report.Changes {
				t.Errorf("differences: %v", report.Differences)
			}
			if out, err := export(t, stateOf("/web"), true); out != "" || err != nil {
				t.Errorf("export: %q, %v", out, err)
			}
			fileHolds(t, "team/a.yml", text)
		})
	}
}

func TestBadFilesAreRefusedWithTheirLine(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(webFile, old, with, 1) }
	for want, text := range map[string]string{
		`a.yaml:16: unknown field "spec.declared.listener.prot"`:       edit("port:", "prot:"),
		`a.yaml:21: unknown field "spec.declared.monitors[1].pth"`:     webFile + "    monitors:\n    - type: tcp\n    - pth: /\n",
		`a.yaml:17: unknown field "spec.declared.Mode"`:                edit("mode:", "Mode:"),
		"a.yaml:16: spec.declared.listener.port cannot be this string": edit("port: 80", `port: "80"`),
		"a.yaml:13: spec.declared.bigip.partition cannot be this bool": edit("mesos", "no"),
		`a.yaml:19: "mode" is there twice`:                             webFile + "    mode: http\n",
		"a.yaml:7: spec.generated is pacer's":                          edit("declared", "generated"),
		"a.yaml:19: a member set whose name starts with /":             webFile + "  memberSets: [{name: /web}]\n",
		"a.yaml:2: apiVersion must be":                                 edit("pacer.dev/", "pacer.io/"),
		`a.yaml:3: pacer has no kind "LoadbalancerService"`:            edit("LoadBalancer", "Loadbalancer"),
		"a.yaml:5: metadata.name":                                      edit(webName, "../web"),
		"a.yaml:1: expected an object with apiVersion and kind":        "id: /web\n",
		"a.yaml:21: the service " + webName + " is also at a.yaml:2":   webFile + "---\n" + webFile,
	} {
		inFolder(t, map[string]string{"a.yaml": text})
		if _, err := ReadFolder("."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestExportTouchesOnlyItsOwnFiles(t *testing.T) {
	_, byHand, _ := strings.Cut(webFile, "\n")
	inFolder(t, map[string]string{"mine.yaml": byHand})
	if _, err := export(t, stateOf("/web", "F5_0_MODE", "http"), false); err == nil || !strings.Contains(err.Error(), "export did not write") {
		t.Errorf("a changed service in someone's file: %v", err)
	}
	if out, err := export(t, stateOf("/api"), true); err != nil || !strings.Contains(out, "vanished mine.yaml:1") {
		t.Errorf("a vanished service in someone's file: %q, %v", out, err)
	}
	fileHolds(t, "mine.yaml", byHand)

	labelled := strings.Replace(webFile, "metadata:\n", "metadata:\n  labels:\n    team: shop\n", 1)
	inFolder(t, map[string]string{"shop/web.yaml": labelled})
	_, err := export(t, stateOf("/web", "F5_0_MODE", "http"), false)
	must(t, err)
	fileHolds(t, "shop/web.yaml", strings.NewReplacer("mode: tcp", "mode: http", "65e3009d", "06b61987").Replace(labelled))
}

func TestUnknownIsNotVanished(t *testing.T) {
	handWritten := strings.Replace(webFile, webName, "legacy", 1)
	onHAProxy := strings.NewReplacer(webName, labels.HAProxyObjectName("/web", 0), "bigip:", "haproxy:", "partition: mesos", "groups: [external]").Replace(webFile)
	unreadable := &workload.App{ID: "/web", Err: io.ErrUnexpectedEOF}
	for name, tc := range map[string]struct {
		state *State
		file  string
	}{
		"an HAProxy group":                      {stateOf("/api"), onHAProxy},
		"an unreadable app's second port":       {FromApps([]*workload.App{unreadable}, labels.Options{Partitions: []string{"mesos"}}), strings.Replace(webFile, webName, labels.ObjectName("/web", 1), 1)},
		"hand-written, and lost with the store": {storeOf(true), handWritten},
		"another installation's store":          {storeOf(true), onHAProxy},
		"no Marathon is followed":               {storeOf(false), webFile},
		"bad labels":                            {stateOf("/web", "F5_0_PORT", "abc"), webFile},
		"an unusable TLS label":                 {stateOf("/web", "F5_0_MODE", "http", "F5_0_SSL_PROFILE", "a/b/c/d e"), webFile},
		"another partition":                     {stateOf("/api"), strings.Replace(webFile, "mesos", "other", 1)},
		"a hand-written service":                {stateOf("/api"), handWritten},
		"no apps at all":                        {FromApps(nil, labels.Options{Partitions: []string{"mesos"}}), webFile},
		"Marathon is not yet read":              {FromStore(&find.Estate{Services: []v1alpha1.LoadBalancerService{{Spec: v1alpha1.LoadBalancerServiceSpec{Declared: &v1alpha1.Settings{}}}}}), webFile},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"a.yaml": tc.file})
			_, _ = export(t, tc.state, true) // Some refuse, and some go on.
			fileHolds(t, "a.yaml", tc.file)
		})
	}
}

// storeOf serves the partition mesos, and has one hand-written service.
func storeOf(followsMarathon bool) *State {
	lb := v1alpha1.LoadBalancer{Status: v1alpha1.LoadBalancerStatus{Partitions: []string{"mesos"}}}
	if followsMarathon {
		lb.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionMarathonFresh, Status: metav1.ConditionTrue}}
	}
	other := v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: v1alpha1.LoadBalancerServiceSpec{Declared: &v1alpha1.Settings{}}}
	return FromStore(&find.Estate{Balancers: []v1alpha1.LoadBalancer{lb}, Services: []v1alpha1.LoadBalancerService{other}})
}

func TestPruneRemovesWhatVanished(t *testing.T) {
	for _, state := range []*State{stateOf("/api"), storeOf(true)} {
		inFolder(t, map[string]string{"a.yaml": webFile})
		if out, err := export(t, state, true); err != nil || !strings.Contains(out, "removed a.yaml") {
			t.Errorf("export: %q, %v", out, err)
		}
	}
	if storeOf(false).Stale {
		t.Error("a pacer that follows no Marathon is called stale")
	}
}

func TestHandWrittenMembers(t *testing.T) {
	obj := v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Declared: &v1alpha1.Settings{Name: "mixed", MembersFrom: &v1alpha1.MembersFrom{App: "/web"}}, Paused: true,
		MemberSets: []v1alpha1.MemberSet{{Name: "/web", Members: []v1alpha1.Member{{Address: "192.0.2.9", Port: 1}}}, {Name: "emptied"}},
	}}
	obj.Name = "mixed"
	estate := &find.Estate{Services: []v1alpha1.LoadBalancerService{obj}}
	inFolder(t, nil)
	_, err := export(t, FromStore(estate), false)
	must(t, err)
	fileHolds(t, "mixed.yaml", `# Written by pacer export from a hand-written service. Checksum c574cf61
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: mixed
spec:
  declared:
    membersFrom:
      app: /web
    name: mixed
  memberSets:
  - name: emptied
`)
	if report := diff(t, FromStore(estate)); report.Changes {
		t.Errorf("differences: %v", report.Differences)
	}
	estate.Services[0].Spec.MemberSets = nil
	if got := diff(t, FromStore(estate)).Differences; len(got) != 1 || got[0].Kind != NotApplied || !strings.Contains(got[0].Diff, "+  - name: emptied") {
		t.Errorf("differences: %v", got)
	}
}

func TestLabelTextStaysText(t *testing.T) {
	const hostile = "x\n````\n@team <img src=x> \x1b[2J"
	inFolder(t, nil)
	var markdown strings.Builder
	diff(t, stateOf("/web", "F5_0_IAPP_TEMPLATE", "t", "F5_0_IAPP_VARIABLE_v", strings.TrimSuffix(hostile, "\x1b[2J"))).PrintMarkdown(terminal.New(&markdown))
	_, block, _ := strings.Cut(markdown.String(), "\n`````diff\n")
	if block, _, _ = strings.Cut(block, "\n`````\n"); !strings.Contains(block, "@team") {
		t.Errorf("the label is not inside a longer fence:\n%s", &markdown)
	}

	markdown.Reset()
	diff(t, stateOf("/web", "F5_0_PORT", hostile)).PrintMarkdown(terminal.New(&markdown))
	if _, span, _ := strings.Cut(markdown.String(), ": ````` "); !strings.Contains(span, `\n@team <img src=x> \x1b[2J`) || !strings.HasSuffix(span, " `````\n") {
		t.Errorf("the problem is not one span of code:\n%s", &markdown)
	}
}
