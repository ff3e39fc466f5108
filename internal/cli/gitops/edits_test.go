package gitops

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func editFile(t *testing.T, old, with string) (edited string) {
	t.Helper()
	text, err := os.ReadFile(webName + ".yaml")
	must(t, err)
	if !strings.Contains(string(text), old) {
		t.Fatalf("no %q in:\n%s", old, text)
	}
	edited = strings.Replace(string(text), old, with, 1)
	must(t, os.WriteFile(webName+".yaml", []byte(edited), 0o644))
	return edited
}

func mustExport(t *testing.T, state *State) {
	t.Helper()
	_, err := export(t, state, false)
	must(t, err)
}

func stops(t *testing.T, state *State, prune bool, want string) {
	t.Helper()
	if _, err := export(t, state, prune); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func overwrite(t *testing.T, state *State) {
	t.Helper()
	folder, err := ReadFolder(".")
	must(t, err)
	must(t, folder.Export(state, ExportOptions{Overwrite: true}, terminal.New(io.Discard), terminal.New(io.Discard)))
}

func TestExportKeepsHandEditsOrStops(t *testing.T) {
	for name, edit := range map[string][2]string{
		"an added field":  {"      port: 80\n", "      port: 80\n      allowedSources: [192.0.2.0/24]\n"},
		"a changed value": {"round-robin", "fastest-node"},
		"a removed field": {"    balance: round-robin\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, nil)
			mustExport(t, stateOf("/web"))
			edited := editFile(t, edit[0], edit[1])
			mustExport(t, stateOf("/web"))
			overwrite(t, stateOf("/web"))
			relabelled := stateOf("/web", "F5_0_MODE", "http")
			stops(t, relabelled, false, "edited by hand")
			stops(t, stateOf("/api"), true, "edited by hand")
			fileHolds(t, webName+".yaml", edited)

			overwrite(t, relabelled)
			editFile(t, "mode: http", "mode: http")
			edited = editFile(t, edit[0], edit[1])
			mustExport(t, relabelled)
			fileHolds(t, webName+".yaml", edited)
		})
	}
}

func TestAFileWithNoChecksumGetsOneOnlyIfItIsCurrent(t *testing.T) {
	_, body, _ := strings.Cut(webFile, "\n")
	old := "# Written by pacer export from the labels of /web.\n" + body
	inFolder(t, map[string]string{webName + ".yaml": old})
	stops(t, stateOf("/web", "F5_0_MODE", "http"), false, "no checksum")
	fileHolds(t, webName+".yaml", old)
	mustExport(t, stateOf("/web"))
	fileHolds(t, webName+".yaml", webFile)
}

func TestCommentsOutliveAChange(t *testing.T) {
	inFolder(t, nil)
	mustExport(t, stateOf("/web"))
	editFile(t, "apiVersion", "# Ask the shop team.\napiVersion")
	editFile(t, "    mode: tcp\n", "    # why\n    mode: tcp # for now\n")
	editFile(t, "port: 80", "port: 80 # in the firewall too")
	state := stateOf("/web", "F5_0_MODE", "http")
	state.services[webName].settings.Listener = nil
	mustExport(t, state)
	for _, want := range []string{"# Ask the shop team.\napiVersion", "    # why\n    mode: http # for now\n", "# in the firewall too"} {
		editFile(t, want, want)
	}
}

func splitState(spec v1alpha1.LoadBalancerServiceSpec) *State {
	spec.Source, spec.Generated = &v1alpha1.Source{Group: "/web"}, &v1alpha1.Settings{Name: "web"}
	spec.Declared = spec.Generated
	obj := v1alpha1.LoadBalancerService{Spec: spec}
	obj.Name = webName
	return FromStore(&find.Estate{Services: []v1alpha1.LoadBalancerService{obj}})
}

func TestAnEditedSplitStaysUntilItIsAppliedAndShifted(t *testing.T) {
	side := func(percent int32) *v1alpha1.KubernetesSide {
		return &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: percent}
	}
	inFolder(t, nil)
	spec := v1alpha1.LoadBalancerServiceSpec{Kubernetes: side(25)}
	mustExport(t, splitState(spec))
	edited := editFile(t, "percent: 25", "percent: 50")
	mustExport(t, splitState(spec))
	spec.SetSide(side(10), true)
	stops(t, splitState(spec), false, "edited by hand")
	fileHolds(t, webName+".yaml", edited)

	spec.Kubernetes = side(50)
	spec.SetSide(side(0), true)
	if got := diff(t, splitState(spec)).Differences; len(got) != 1 || got[0].Kind != Shifted || !strings.Contains(got[0].Diff, "+    percent: 0") {
		t.Errorf("differences after a shift: %v", got)
	}
	mustExport(t, splitState(spec))
	editFile(t, "percent: 0", "percent: 0")
}
