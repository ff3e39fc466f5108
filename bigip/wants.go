package bigip

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// want is one service's request, with what the driver remembers of its last Apply.
type want struct {
	*balancer.Service
	*memory
	// desired is nil when the service keeps the settings it has, or is leaving.
	desired *desired
	// leaving says that the service is absent, or has moved to another balancer.
	leaving bool
	keys    []key
	// misplaced is set when the settings name a partition that pacer does not manage.
	misplaced *balancer.Refusal

	// refused services lose ties, so that one that cannot work blocks no other.
	refused bool
	// waitsOn is the service that holds the name or address that this one wants.
	waitsOn     string
	lastFailure failedReplacement
	connections map[endpoint]int64
	// listenersRead says that the virtual servers have been read since this request came.
	listenersRead bool
	// tried says that this request has been applied, and deviceRefused that the device then turned a write down.
	tried, deviceRefused bool
	// arrived says that its routes have been counted in a burst.
	arrived bool
	// turnedAway says that it has reported waiting for a request that hangs.
	turnedAway bool
}

// failedReplacement is how and when a try at replacing a listener without a transaction failed.
type failedReplacement struct {
	refusal error
	at      time.Time
}

// claims knows which service wants, and which holds, each name and address.
type claims struct {
	wants     map[string]*want
	byKey     index[key, string]
	byAddress index[netip.AddrPort, string]
	byHost    index[hostAt, string]
	waiters   index[string, string]
	// held lists what each service owned at its last Apply. It is all that protects an adopted object until it is marked.
	held   map[string][]key
	holder map[key]string
	// childrenRefused says that the device would not make a child of a client SSL profile.
	childrenRefused bool
}

// hostAt is a host name of the routes at an address.
type hostAt struct {
	address netip.AddrPort
	host    string
}

func newClaims() *claims {
	return &claims{
		wants: map[string]*want{}, byKey: index[key, string]{}, byAddress: index[netip.AddrPort, string]{},
		held: map[string][]key{}, holder: map[key]string{}, waiters: index[string, string]{}, byHost: index[hostAt, string]{},
	}
}

func newWant(svc *balancer.Service, partitions []string) *want {
	w := &want{Service: svc, leaving: svc.Absent}
	if !svc.Absent && svc.Settings != nil {
		w.resolveSettings(partitions)
	}
	w.memory = memoryFrom(svc, w.desired)
	return w
}

func (w *want) resolveSettings(partitions []string) {
	switch d := desiredFrom(w.Settings, w.Weighted); {
	case d == nil:
		w.leaving = true
	case slices.Contains(partitions, d.partition):
		d.unusable = cmp.Or(d.unusable, NameRefusal(w.Settings, int(w.PortIndex)))
		w.desired = d
		w.keys = d.keys()
		for _, routes := range d.routes {
			for i := range routes.entries {
				routes.entries[i].Service = w.Name
			}
		}
	default: // A slip in the partition's name must not remove what is serving.
		w.misplaced = balancer.Refuse(v1alpha1.ReasonMisconfigured,
			"pacer manages the partitions %s, not %s", list(partitions), d.partition)
	}
}

// keeps reports whether the service has a use for an object that it holds.
func (w *want) keeps(k key) bool {
	return w.Paused || (!w.leaving && (w.desired == nil || slices.Contains(w.keys, k)))
}

func (c *claims) add(w *want) {
	if old := c.wants[w.Name]; old != nil {
		w.memory = old.memory
		if reflect.DeepEqual(old.Settings, w.Settings) {
			w.lastFailure = old.lastFailure
		}
	}
	c.remove(w.Name)
	c.wants[w.Name] = w
	c.reindex(w, true)
	if _, known := c.held[w.Name]; known || w.Placement == nil {
		return
	}
	path := fullPath(w.Placement.Partition, w.Placement.Name)
	keys := []key{{icontrol.Pools, path}}
	if w.Placement.IApp {
		keys = []key{iappKey(w.Placement.Partition, w.Placement.Name)}
	} else if w.Placement.Listener {
		keys = append(keys, key{icontrol.Virtuals, path})
	}
	c.hold(w.Name, keys)
}

// remove forgets the request but not what the service holds, in case its object comes back.
func (c *claims) remove(name string) {
	if w := c.wants[name]; w != nil {
		c.reindex(w, false)
		c.block(w, "")
		delete(c.wants, name)
	}
}

func (c *claims) reindex(w *want, present bool) {
	for _, k := range w.keys {
		c.byKey.set(k, w.Name, present)
	}
	if w.desired != nil && w.desired.virtual != nil {
		at, _ := parseIP(w.desired.virtual.address, 0)
		c.byAddress.set(netip.AddrPortFrom(at.addr, w.desired.virtual.port), w.Name, present)
		for _, routes := range w.desired.routes {
			address := netip.AddrPortFrom(at.addr, routes.port)
			c.byAddress.set(address, w.Name, present)
			for _, e := range routes.entries {
				c.byHost.set(hostAt{address, e.Route.Host}, w.Name, present)
			}
		}
	}
}

func (c *claims) block(w *want, by string) {
	c.waiters.set(w.waitsOn, w.Name, false)
	w.waitsOn = by
	c.waiters.set(by, w.Name, by != "" && c.wants[w.Name] == w)
}

func (c *claims) hold(name string, keys []key) {
	for _, k := range c.held[name] {
		if c.holder[k] == name {
			delete(c.holder, k)
		}
	}
	c.held[name] = keys
	for _, k := range keys {
		c.holder[k] = name
	}
}

// rivals returns the other services in a list that are in a state to take what they ask for.
func (c *claims) rivals(names []string, of *want) []*want {
	var rivals []*want
	for _, name := range names {
		if w := c.wants[name]; name != of.Name && !w.refused && !w.Paused {
			rivals = append(rivals, w)
		}
	}
	return rivals
}
