package bigip

import (
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

// A pool's reselectTries sends a connection that a member did not accept to another. Its serviceDownAction is left
// alone: "reselect" moves open TCP connections to a member that knows nothing of them, and the others cut them.

// retry takes the number of retries from the settings. UDP has no connect that could fail.
func (d *desired) retry(s *v1alpha1.Settings) {
	if s.Mode == v1alpha1.ModeUDP {
		if ptr.Deref(s.Retries, 0) > 0 {
			d.warn("retries are not used in the mode udp")
		}
		return
	}
	d.retries = v1alpha1.DefaultRetries
	if s.Retries != nil {
		d.retries = int64(*s.Retries)
		d.retriesNamed = true
	}
}

// reselectTries returns what the pool should have. One that exists, or takes the place of one, keeps its number
// unless somebody asks: a 0 may be a person's choice, whoever made the pool.
func (p *planner) reselectTries(k key) int64 {
	from := p.predecessor(k)
	pool := lookup[*icontrol.Pool](p.model, from)
	if pool == nil || p.desired.retriesNamed || p.authored(from).has(fieldRetries) {
		return p.desired.retries
	}
	existing := ptr.Deref(pool.ReselectTries, 0)
	if existing == 0 && p.config.RetryExistingPools {
		return p.desired.retries
	}
	return existing
}

// diffRetries adds reselectTries to a pool's diff. It is apart from diffPool, as it has no say in adoption or trials.
func (p *planner) diffRetries(k key, d *diff) {
	var existing int64
	before := ""
	if pool := lookup[*icontrol.Pool](p.model, k); pool != nil {
		existing = ptr.Deref(pool.ReselectTries, 0)
		before = strconv.FormatInt(existing, 10)
	}
	wanted := p.reselectTries(k)
	if wanted != existing {
		d.differs("reselectTries", before, strconv.FormatInt(wanted, 10))
		d.body.(*icontrol.Pool).ReselectTries = &wanted
	}
}
