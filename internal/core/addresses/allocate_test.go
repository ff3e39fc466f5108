package addresses

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type object = v1alpha1.LoadBalancerService

// estate keeps the outcome of each pass, as the store does.
type estate struct {
	*testing.T
	Input
	objects []*object
	last    Result
}

func newEstate(t *testing.T, pools ...string) *estate {
	return &estate{T: t, Input: Input{
		Pools: poolsOf(t, pools...), ReuseDelay: time.Hour, Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		Devices: []string{"unit"}, Used: Set{},
	}}
}

// add stores a service of the pool p, which the device has looked for and not found.
func (e *estate) add(app string, port int32, hosts ...string) *object {
	settings := &v1alpha1.Settings{BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}, Listener: &v1alpha1.Listener{AddressPool: "p", Port: port}}
	for _, host := range hosts {
		settings.Routes = append(settings.Routes, v1alpha1.Route{Host: host})
	}
	obj := &object{Spec: v1alpha1.LoadBalancerServiceSpec{Source: &v1alpha1.Source{Group: app}, Generated: settings}}
	obj.Name = fmt.Sprint(app, "-", port, "-", len(e.objects))
	obj.Status.Devices = []v1alpha1.DeviceStatus{{Name: "unit", AppliedGeneration: 1}}
	e.objects = append(e.objects, obj)
	return obj
}

func (e *estate) remove(obj *object) {
	e.objects = slices.DeleteFunc(e.objects, func(other *object) bool { return other == obj })
}

func servedOn(obj *object, address string) *object {
	obj.Status.Devices[0].Addresses = []string{net.JoinHostPort(address, "80")}
	return obj
}

// of makes a pass, and returns the address that applies to a service and the reason of its problem.
func (e *estate) of(obj *object) string {
	e.Services = nil
	for _, obj := range e.objects {
		e.Services = append(e.Services, Read(obj))
	}
	e.last = Allocate(&e.Input)
	e.Leases = e.last.Leases
	for _, obj := range e.objects {
		obj.Spec.Address = e.last.Outcomes[obj.Name].Address
	}
	var words []string
	if obj.Spec.Address != nil && !obj.Spec.AwaitsAddress() {
		words = append(words, obj.Spec.Address.Address)
	}
	if problem := e.last.Outcomes[obj.Name].Problem; problem != nil {
		words = append(words, problem.Reason)
	}
	return strings.Join(words, " ")
}

func (e *estate) expect(obj *object, want string) {
	e.Helper()
	if got := e.of(obj); got != want {
		e.Errorf("%s has %q, want %q", obj.Name, got, want)
	}
}

func (e *estate) use(text string) {
	address, _ := Parse(text)
	e.Used.Add(address)
}

func TestATakenAddressIsNeverGiven(t *testing.T) {
	e := newEstate(t, "p=192.0.2.1-192.0.2.7")
	e.use("192.0.2.1")
	e.use("192.0.2.2%4")
	e.add("/named", 1).Spec.Generated.Listener = &v1alpha1.Listener{Address: "192.0.2.3"}
	e.add("/declared", 1).Spec.Declared = &v1alpha1.Settings{Listener: &v1alpha1.Listener{Address: "::ffff:192.0.2.4"}}
	iApp := &v1alpha1.IApp{Variables: map[string]string{"any": "192.0.2.5"}}
	e.add("/iapp", 1).Spec.Generated = &v1alpha1.Settings{BigIP: &v1alpha1.BigIPSettings{IApp: iApp}}
	servedOn(e.add("/invalid", 1), "192.0.2.6").Spec.Generated = nil
	e.expect(e.add("/first", 80), "192.0.2.7")

	second := e.add("/second", 80)
	e.expect(second, v1alpha1.ReasonPoolFull)
	const want = "the address pool p is full (5 with services, 2 otherwise used on the device, 0 freed lately); add a range with --address-pool p=RANGE"
	if got := e.last.Outcomes[second.Name].Problem.Message; got != want || e.last.Starved["p"] != 1 {
		t.Errorf("got %q and %v", got, e.last.Starved)
	}
}

func TestRouteDomainsAreApart(t *testing.T) {
	e := newEstate(t, "p=192.0.2.1%2-192.0.2.2%2")
	e.use("192.0.2.1%3")
	e.use("192.0.2.2") // It may be in a partition whose default is 2.
	e.expect(e.add("/a", 80), "192.0.2.1%2")
	e.expect(servedOn(e.add("/b", 80), "192.0.2.2"), v1alpha1.ReasonPoolFull)
}

func TestNothingIsGivenUntilTheDevicesAreRead(t *testing.T) {
	e := newEstate(t, "p=192.0.2.1")
	obj := e.add("/a", 80)
	obj.Status.Devices[0] = v1alpha1.DeviceStatus{Name: "unit", Reason: v1alpha1.ReasonUnreachable}
	e.expect(obj, "")
	obj.Status.Devices[0].AppliedGeneration = 1
	e.Used, e.Unread = nil, errors.New("no answer")
	e.expect(obj, v1alpha1.ReasonUnreachable)
	e.Used, e.Devices = Set{}, []string{"unit", "standby"}
	e.expect(obj, "")
	e.Devices = e.Devices[:1]
	e.expect(obj, "192.0.2.1")
}

func TestAFreedAddressRests(t *testing.T) {
	e := newEstate(t, "p=192.0.2.1")
	first := e.add("/first", 80)
	e.expect(first, "192.0.2.1")
	e.remove(first)
	second := e.add("/second", 80)
	e.expect(second, v1alpha1.ReasonPoolFull)
	if got := e.last.Outcomes[second.Name].Problem.Message; !strings.HasSuffix(got, "wait until 2030-01-01T01:00:00Z") {
		t.Error(got)
	}
	first = e.add("/first", 443)
	e.expect(first, "192.0.2.1")

	// The delay runs from when the device has left the address.
	servedOn(first, "192.0.2.1").Spec.Generated.Listener = &v1alpha1.Listener{Address: "198.51.100.1"}
	e.expect(first, "")
	e.Now = e.Now.Add(2 * time.Hour)
	servedOn(first, "198.51.100.1")
	e.expect(second, v1alpha1.ReasonPoolFull)
	e.Now = e.Now.Add(time.Hour - time.Second)
	e.expect(second, v1alpha1.ReasonPoolFull)
	e.Now = e.Now.Add(time.Second)
	e.expect(second, "192.0.2.1")
}

func TestWhoSharesAnAddress(t *testing.T) {
	e := newEstate(t, "p=2001:db8::/64")
	shop := e.of(e.add("/shop", 80, "shop.example"))
	e.expect(e.add("/shop", 443), shop)
	e.expect(e.add("/cart", 80, "cart.example", "shop.example"), shop)
	udp := e.add("/shop", 443)
	udp.Spec.Generated.Mode = v1alpha1.ModeUDP
	e.expect(udp, shop)

	elsewhere := e.add("/elsewhere", 8080, "cart.example")
	elsewhere.Spec.Generated.BigIP.Partition = "other"
	blog := e.add("/blog", 80, "blog.example")
	for _, apart := range []*object{elsewhere, blog, e.add("/cart", 443), e.add("/plain", 81)} {
		if got := e.of(apart); !strings.HasPrefix(got, "2001:db8::") || strings.HasPrefix(got, shop) {
			t.Errorf("%s has %q beside %s", apart.Name, got, shop)
		}
	}
	own := e.of(blog)
	blog.Spec.Generated.Routes[0].Host = "shop.example"
	e.expect(blog, own+" "+v1alpha1.ReasonHostSplit)
}

func TestANewStoreTakesTheDevicesWord(t *testing.T) {
	e := newEstate(t, "p=192.0.2.0/24")
	e.Used = nil
	holder, newcomer := e.add("/old", 80, "shop.example"), e.add("/new", 80, "shop.example")
	holder.Status.Devices[0].AppliedGeneration = 0
	e.expect(newcomer, "")
	if e.last.NeedsUsed {
		t.Error("an address would be given while the device may yet report that of the host")
	}
	servedOn(holder, "192.0.2.77%5")
	e.expect(holder, "192.0.2.77")
	e.expect(newcomer, "192.0.2.77")

	shrunk := servedOn(e.add("/shrunk", 80), "198.51.100.1")
	shrunk.Status.Devices[0].Inherited = true
	e.expect(shrunk, "198.51.100.1 "+v1alpha1.ReasonOutsidePool)
}

func TestPoolsThatChange(t *testing.T) {
	e := newEstate(t, "p=192.0.2.1")
	obj := servedOn(e.add("/a", 80), "198.51.100.9") // It was named by hand until now.
	e.expect(obj, "192.0.2.1")
	servedOn(obj, "192.0.2.1")

	e.Pools = poolsOf(t, "p=192.0.2.2")
	e.expect(obj, "192.0.2.1 "+v1alpha1.ReasonOutsidePool)
	e.Pools = poolsOf(t, "renamed=192.0.2.1", "other=192.0.2.3")
	obj.Spec.Address = nil // As kubectl replace leaves it.
	e.expect(obj, "192.0.2.1 "+v1alpha1.ReasonOutsidePool)
	e.expect(e.add("/b", 80), v1alpha1.ReasonUnknownPool)

	obj.Spec.Generated.Listener.AddressPool = "renamed"
	e.expect(obj, "192.0.2.1")
	obj.Spec.Generated.Listener.AddressPool = "other"
	e.expect(obj, "192.0.2.3")
}

func TestOnlyApprovedSettingsTakeAnAddress(t *testing.T) {
	e := newEstate(t, "p=192.0.2.1")
	obj := e.add("/a", 80)
	obj.Spec.Source.RequireApproval = true
	e.expect(obj, "")
	obj.Spec.Declared = obj.Spec.Generated.DeepCopy()
	e.expect(obj, "192.0.2.1")
	obj.Spec.Declared = nil
	e.expect(obj, "192.0.2.1")
}
