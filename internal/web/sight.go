package web

import (
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

type service = v1alpha1.LoadBalancerService

// site is what stays the same while pacer runs.
type site struct {
	runbook string
	labels  labels.Options
	// pacerFlags end each pacer command.
	pacerFlags []string
	// apps is nil, and marathonURL empty, if no Marathon is followed.
	apps        appCache
	marathonURL string
	history     func(svc *service, others ...client.Object) (journal.Report, error)
}

// appCache is the operator's copy of Marathon's apps.
type appCache interface {
	Apps() (apps []*workload.App, synced bool)
	Group(key string) (apps []*workload.App, synced bool)
}

// snapshot is the store at one moment. Its objects are shared with the cache, and must not be changed.
type snapshot struct {
	find.Estate
	evacuations []v1alpha1.Evacuation
	health      storeHealth
	at          time.Time

	sights shared[*sight]
}

// shared does each piece of work once, for all who ask for it. Past its limit it keeps nothing more.
type shared[T any] struct {
	mu      sync.Mutex
	results map[string]func() T
}

func (s *shared[T]) get(key string, work func() T) T {
	const limit = 64
	s.mu.Lock()
	result := s.results[key]
	if result == nil {
		result = sync.OnceValue(work)
		if s.results == nil {
			s.results = map[string]func() T{}
		}
		if len(s.results) < limit {
			s.results[key] = result
		}
	}
	s.mu.Unlock()
	return result()
}

// sight is the part of a snapshot that a token may see, summed up. Views are made from it alone, so none can show more.
type sight struct {
	*site
	find.Estate
	reach       rights.Grant
	storeLostAt time.Time
	report      *status.Report
	// flagged has the services that need attention, by name.
	flagged map[string]status.Service

	pages shared[*page]
}

func (s *snapshot) seenBy(site *site, grant rights.Grant) *sight {
	return s.sights.get(strings.Join(grant.Prefixes, " "), func() *sight {
		v := &sight{site: site, Estate: s.Estate, reach: rights.Grant{Prefixes: grant.Prefixes}, storeLostAt: s.health.lostAt}
		more := s.health.leader
		if grant.Limited() {
			v.narrow()
		} else {
			more = slices.Concat(more, status.Hosts(s.evacuations, s.at))
		}
		v.report = status.Of(&v.Estate, s.at, more...)
		v.flagged = make(map[string]status.Service, len(v.report.Services))
		for _, flagged := range v.report.Services {
			v.flagged[flagged.Name] = flagged
		}
		return v
	})
}

// narrow drops other teams' objects, and what the devices say of them.
func (v *sight) narrow() {
	all := v.Estate
	v.Estate = find.Estate{}
	for i := range all.Services {
		if v.reach.CoversService(&all.Services[i]) {
			v.Services = append(v.Services, all.Services[i])
		}
	}
	for i := range all.Rollouts {
		if v.reach.CoversRollout(&all.Rollouts[i]) {
			v.Rollouts = append(v.Rollouts, all.Rollouts[i])
		}
	}
	for _, lb := range all.Balancers {
		s := &lb.Status
		s.Holds, s.Orphans = nil, nil // A service that is held says so itself.
		s.Drift = slices.DeleteFunc(slices.Clone(s.Drift), func(d v1alpha1.Drift) bool { return v.service(d.Service) == nil })
		s.Conditions = slices.Clone(s.Conditions)
		meta.RemoveStatusCondition(&s.Conditions, v1alpha1.ConditionAppFilesValid)
		for i := range s.Conditions {
			if c := &s.Conditions[i]; c.Type == v1alpha1.ConditionStuck || c.Type == v1alpha1.ConditionMemberStuck {
				c.Message = "a loop makes no progress: pacer's log says which"
			}
		}
		v.Balancers = append(v.Balancers, lb)
	}
}

func (v *sight) service(name string) *service {
	i, found := slices.BinarySearchFunc(v.Services, name, func(svc service, name string) int { return strings.Compare(svc.Name, name) })
	if !found {
		return nil
	}
	return &v.Services[i]
}

func (v *sight) balancer(name string) *v1alpha1.LoadBalancer {
	if i := slices.IndexFunc(v.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == name }); i >= 0 {
		return &v.Balancers[i]
	}
	return nil
}

func (v *sight) rolloutOf(svc *service) *v1alpha1.Rollout {
	for i := range v.Rollouts {
		if ro := &v.Rollouts[i]; ro.Status.Group != "" && ro.Status.Group == svc.Status.App {
			return ro
		}
	}
	return nil
}

// appOf returns the app whose labels a service is made from, or nil if that is not known.
func (v *sight) appOf(svc *service) *workload.App {
	if v.apps == nil || svc.Spec.Source == nil {
		return nil
	}
	apps, _ := v.apps.Group(svc.Spec.Source.Group)
	ro := v.rolloutOf(svc)
	for _, app := range apps {
		named := ro != nil && ro.Status.SettingsFrom == string(app.ID)
		if (len(apps) == 1 || named) && v.reach.CoversApp(string(app.ID)) {
			return app
		}
	}
	return nil
}

// staleness is a reason not to trust what the page shows.
type staleness struct {
	Title, Detail string
	Since         time.Time
}

func (v *sight) stale() (found []staleness) {
	if !v.storeLostAt.IsZero() {
		found = append(found, staleness{"The store does not answer.", "This is what pacer last read from it.", v.storeLostAt})
	}
	for _, check := range v.report.Checks {
		switch {
		case check.Check == "operator" && len(v.Balancers) > 0:
			found = append(found, staleness{Title: "No pacer leads.", Detail: "Nothing here is being kept up to date."})
		case check.Check == "marathon" && check.Level.Rank() >= finding.Warning.Rank() && finding.FollowsMarathon(v.Balancers):
			found = append(found, v.marathonStaleness(check.Level))
		}
	}
	return found
}

func (v *sight) marathonStaleness(level finding.Level) staleness {
	if level != finding.Failed {
		return staleness{Title: "Marathon's data may be late.", Detail: "Changes to apps and tasks take longer to show."}
	}
	s := staleness{Title: "Marathon's data is stale.", Detail: "Labels and members are as pacer last read them."}
	for i := range v.Balancers {
		if conditions := v.Balancers[i].Status.Conditions; meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionMarathonFresh) {
			s.Since = meta.FindStatusCondition(conditions, v1alpha1.ConditionMarathonFresh).LastTransitionTime.Time
		}
	}
	return s
}
