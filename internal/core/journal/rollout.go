package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
)

func (n *notes) rolloutSpec(old, ro *v1alpha1.Rollout) {
	if file := ro.Annotations[v1alpha1.FileAnnotation]; n.author.Own && file != "" {
		n.author.Name = "file " + file
	}
	if old == nil {
		n.add(Created, "new, with the method "+string(cmp.Or(ro.Spec.Method, v1alpha1.MethodCrossover)), "")
		return
	}
	before, after := old.Spec, ro.Spec
	if !sameJSON(before.App, after.App) || before.RestartToken != after.RestartToken {
		n.add(Rollout, "gave a new definition", "")
	}
	if request := after.Request; request != nil && !ptr.Equal(before.Request, request) {
		what := "asked for " + string(request.Action)
		if request.To > 0 {
			what += fmt.Sprintf(" to revision %d", request.To)
		}
		n.add(Rollout, what, "")
	}
	n.pause(before.Paused, after.Paused)
	for _, spec := range []*v1alpha1.RolloutSpec{&before, &after} {
		spec.App, spec.RestartToken, spec.Request, spec.Paused = runtime.RawExtension{}, "", nil, false
		spec.Method = cmp.Or(spec.Method, v1alpha1.MethodCrossover) // The store has yet to default it.
	}
	n.addClauses(Settings, differences(&before, &after), "")
}

func sameJSON(a, b runtime.RawExtension) bool {
	var one, other any
	return json.Unmarshal(a.Raw, &one) == nil && json.Unmarshal(b.Raw, &other) == nil && reflect.DeepEqual(one, other)
}

// rolloutStatus records what a notification would say, which names an env's changes only by their count.
func (n *notes) rolloutStatus(ro *v1alpha1.Rollout, next *v1alpha1.RolloutStatus) {
	var by string
	if count := len(next.History); count > 0 && history.Find(ro.Status.History, next.History[count-1].Number) == nil {
		by = next.History[count-1].By
	}
	for _, news := range history.News(ro, next) {
		entry := Entry{Kind: Rollout, What: strings.TrimPrefix(news, cmp.Or(next.App, ro.Name)+": ")}
		if by != "" && strings.Contains(entry.What, " by "+by) {
			entry.Who, entry.What = by, strings.Replace(entry.What, " by "+by, "", 1)
		}
		n.entries = append(n.entries, entry)
	}
	if was := ro.Status.Autoscaled; was != nil && next.Autoscaled != nil && *was != *next.Autoscaled && ro.Status.Wanted != next.Wanted {
		what := fmt.Sprintf("instances %d → %d", ro.Status.Wanted, next.Wanted)
		n.entries = append(n.entries, Entry{Kind: Settings, What: what, Who: "autoscaler"})
	}
	var tasks []string
	var why string
	for _, cut := range next.Cuts {
		if !slices.ContainsFunc(ro.Status.Cuts, func(known v1alpha1.Cut) bool { return known.TaskID == cut.TaskID }) {
			tasks, why = append(tasks, cut.TaskID), cut.Message
		}
	}
	var what clauses
	what.list("killed at the drain timeout:", tasks)
	n.addClauses(Drain, what, why)
}
