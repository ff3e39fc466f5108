package rights

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
)

// askOperator ends the refusal of something that stays allowed once it is in the Rollout.
const askOperator = "; have an operator deploy this once, and the token can keep it"

// ownTask matches the URLs that can reach nothing but the task that is drained.
var ownTask = regexp.MustCompile(`^https?://\{host\}:\{port\}(/|$)`)

// Site is what a write is judged against.
type Site struct {
	Services  []v1alpha1.LoadBalancerService
	Rollouts  []v1alpha1.Rollout
	Balancers []v1alpha1.LoadBalancer
	// Revisions are needed only for an undo to a number.
	Revisions []v1alpha1.RolloutRevision
	// SharedPorts are the ports on which HAProxy tells services apart by host.
	SharedPorts []int32
	// Templates are the site's marathon-lb templates, which can widen the routes that labels name.
	Templates map[string]string
}

// CheckRollout says why the grant may not store next in place of old, which is nil for a new Rollout.
// What old has already is allowed, so whoever may do more can approve it by writing it.
func (g Grant) CheckRollout(old, next *v1alpha1.Rollout, site *Site) error {
	id := appOf(next)
	if !g.CoversApp(id) {
		return g.refusal("deploy %.200q", id)
	}
	isNew := old == nil
	if isNew {
		old = &v1alpha1.Rollout{}
	}
	switch {
	case isNew && !g.namesOwn(next.Name):
		return g.refusal("name a Rollout %s, which may be another team's name; call it %s", next.Name, slug(id))
	case !isNew && appOf(old) != id:
		return g.refusal("change a Rollout's app id")
	}
	if err := g.checkMetadata(&old.ObjectMeta, &next.ObjectMeta); err != nil {
		return err
	}
	if err := g.checkCalls(old.Spec.Drain, next.Spec.Drain); err != nil {
		return err
	}
	if err := g.checkReadings(&old.Spec, &next.Spec); err != nil {
		return err
	}
	if err := g.checkDefinition(old, next, site); err != nil {
		return err
	}
	action := newAction(old, next)
	if old.Status.Target == nil || action == v1alpha1.ActionTakeOver {
		if err := g.checkTakeOver(id, old.Status.Group, site); err != nil {
			return err
		}
	}
	if action == v1alpha1.ActionUndo {
		return g.checkUndo(old, next.Spec.Request.To, site)
	}
	return nil
}

// CheckRemoval says why the grant may not delete a Rollout. pacer deploy removes one that was refused.
func (g Grant) CheckRemoval(ro *v1alpha1.Rollout) error {
	if ro.Status.Target != nil {
		return g.refusal("delete a Rollout that has started, as its history would go too; --method down stops the app")
	}
	return nil
}

func slug(id string) string { return strings.ReplaceAll(strings.TrimPrefix(id, "/"), "/", "-") }

// namesOwn reports whether a name begins as those do that pacer deploy gives to the apps in reach.
func (g Grant) namesOwn(name string) bool {
	return !g.Limited() || slices.ContainsFunc(g.Prefixes, func(prefix string) bool {
		return strings.HasPrefix(name+"-", slug(prefix)+"-")
	})
}

func newAction(old, next *v1alpha1.Rollout) v1alpha1.RolloutAction {
	if next.Spec.Request == nil || equality.Semantic.DeepEqual(old.Spec.Request, next.Spec.Request) {
		return ""
	}
	return next.Spec.Request.Action
}

// checkCalls keeps pacer from being sent to its own host, or anywhere else that the token's holder cannot reach.
// No list of bad addresses could do that, as a name can resolve to anything.
func (g Grant) checkCalls(old, next v1alpha1.DrainPolicy) error {
	if next.PreKill != nil && !sameRequest(old.PreKill, next.PreKill) {
		return g.refusal("set drain.preKill, which pacer would call from its own host" + askOperator)
	}
	before := drainCalls(old)
	for i, call := range drainCalls(next) {
		if call != nil && !ownTask.MatchString(call.URL) && !sameRequest(before[i], call) {
			return g.refusal("set a URL in drain.http that does not begin with http(s)://{host}:{port}/" + askOperator)
		}
	}
	return nil
}

func drainCalls(policy v1alpha1.DrainPolicy) [3]*v1alpha1.HTTPCall {
	if policy.HTTP == nil {
		return [3]*v1alpha1.HTTPCall{}
	}
	return [3]*v1alpha1.HTTPCall{&policy.HTTP.Drain, &policy.HTTP.SafeToKill, policy.HTTP.Undrain}
}

func sameRequest(old, next *v1alpha1.HTTPCall) bool {
	return old != nil && old.URL == next.URL && old.Method == next.Method
}

// checkReadings keeps pacer's credentials from reading other teams' figures, which the status would then show.
func (g Grant) checkReadings(old, next *v1alpha1.RolloutSpec) error {
	for _, query := range next.Canary.Analysis {
		sameText := func(approved v1alpha1.CanaryQuery) bool { return approved.Query == query.Query }
		if !slices.ContainsFunc(old.Canary.Analysis, sameText) {
			const deed = "add or change the query %.80q in canary.analysis, which pacer would run with its own credentials"
			return g.refusal(deed+askOperator, query.Name)
		}
	}
	scaling := next.Autoscaling
	if scaling == nil || g.namesOwn(scaling.Service+"-"+scaling.Instance) {
		return nil
	}
	if old.Autoscaling == nil || old.Autoscaling.Node() != scaling.Node() {
		return g.refusal("take its size from %.200q, which is not named after its apps"+askOperator, scaling.Node())
	}
	return nil
}

// checkTakeOver refuses a Rollout that would drain and delete an app which is in its group but out of reach.
func (g Grant) checkTakeOver(id, group string, site *Site) error {
	isVersion := func(app string) bool { return app == id || strings.HasPrefix(app, id+"-") }
	for i := range site.Services {
		service := &site.Services[i]
		apps, source := appsOf(service), groupOf(service)
		if source == "" || (source != id && source != group && !slices.Contains(apps, id)) {
			continue
		}
		foreign := slices.ContainsFunc(apps, func(app string) bool { return !g.CoversApp(app) && (source != id || !isVersion(app)) })
		if foreign || (strings.HasPrefix(source, "/") && !g.CoversApp(source)) {
			return g.refusal("take over the group %.200q, which it shares with another team", source)
		}
	}
	return nil
}

// checkUndo refuses to go back to a host or an address that another team has taken since.
func (g Grant) checkUndo(ro *v1alpha1.Rollout, to int32, site *Site) error {
	earlier := undoTarget(ro, to, site.Revisions)
	if earlier == nil {
		return nil
	}
	return g.checkClaims(site.claimsOfApp(ro.Spec.App.Raw), site.claimsOfApp(earlier), site)
}

// undoTarget returns the definition that an undo would start. It is nil if the undo only aborts, or pacer will refuse it.
func undoTarget(ro *v1alpha1.Rollout, to int32, kept []v1alpha1.RolloutRevision) []byte {
	status := &ro.Status
	if to == 0 {
		underWay := status.Target != nil && status.Stable != nil && status.Target.Name != status.Stable.Name
		if underWay || status.Previous == nil {
			return nil
		}
		return status.Previous.Definition.Raw
	}
	i := slices.IndexFunc(status.History, func(entry v1alpha1.HistoryEntry) bool { return entry.Number == to })
	if i < 0 {
		return nil
	}
	for _, revision := range kept {
		if revision.App == status.App && revision.Revision == history.Hash(status.History[i].Revision) {
			return []byte(revision.Definition)
		}
	}
	return nil
}
