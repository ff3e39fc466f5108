package elb

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
)

// The limits of v1alpha1.Monitor, and ELB's for a target.
const (
	maxSeconds      = 86400
	maxThreshold    = 10000
	maxTargetLength = 1024
)

const (
	lbCookiePolicy  = "LBCookieStickinessPolicy"
	appCookiePolicy = "AppCookieStickinessPolicy"
	cookieName      = "AWSELB"
	// predefinedPolicy begins the names of AWS's own choices of ciphers, which a template need not declare.
	predefinedPolicy = "ELBSecurityPolicy-"
)

// ignoredProperties mean nothing outside a cloud. Each has what its note should add.
var ignoredProperties = map[string]string{
	"AccessLoggingPolicy": "", "AvailabilityZones": "", "ConnectionDrainingPolicy": "", "ConnectionSettings": "", "CrossZone": "",
	"LoadBalancerName": "", "Policies": "", "Subnets": "", "Tags": "",
}

var (
	checkTarget  = regexp.MustCompile(`^([A-Za-z]+):([0-9]+)(/[!-~]*)?$`)
	monitorTypes = map[string]v1alpha1.MonitorType{
		"TCP": v1alpha1.MonitorTCP, "SSL": v1alpha1.MonitorTLS, "HTTP": v1alpha1.MonitorHTTP, "HTTPS": v1alpha1.MonitorHTTPS,
	}
)

func (im *importer) addLoadBalancer(name string, resource object) {
	if condition := resource.section("Condition"); condition.node != nil {
		condition.note("ignored, so the load balancer is always imported")
	}
	properties := resource.section("Properties").required().object()
	properties.expect(ignoredProperties,
		"Listeners", "HealthCheck", "Instances", "Scheme", "SecurityGroups", lbCookiePolicy, appCookiePolicy)
	im.checkAccess(properties)
	// Heat always asks for zones, but CloudFormation takes subnets in their place.
	if !properties.has("AvailabilityZones") && !properties.has("Subnets") {
		properties.get("AvailabilityZones").fail("is required, unless there are Subnets")
	}
	monitor := readHealthCheck(properties.get("HealthCheck").object())
	addresses := im.readInstances(properties.get("Instances"))
	policies := readPolicies(properties)

	list := properties.get("Listeners").required()
	faults := len(list.t.errs)
	listeners := list.list(maxListeners)
	if len(listeners) == 0 && len(list.t.errs) == faults {
		list.fail("must have a listener")
	}
	sticky := 0
	for _, item := range listeners {
		l := im.readListener(item.required().object())
		settings := l.settings
		if monitor != nil {
			settings.Monitors = []v1alpha1.Monitor{*monitor.DeepCopy()}
			if monitor.Port == l.instancePort {
				settings.Monitors[0].Port = 0
			}
		}
		settings.Stickiness = policies.apply(l.get("PolicyNames"), settings.Mode)
		if settings.Listener.Port == 0 || !im.secure(l) {
			continue
		}
		if settings.Stickiness != nil && len(im.HAProxyGroups) > 0 {
			// A browser sends one cookie to every port of a host, so two listeners would undo each other's.
			settings.Stickiness.CookieName = cookieName
			if sticky > 0 {
				settings.Stickiness.CookieName = fmt.Sprint(cookieName, "_", settings.Listener.Port)
			}
			sticky++
		}
		im.addService(name, l.value, settings, addresses, l.instancePort)
	}
	for _, p := range policies.cookies {
		if !p.used {
			p.note("ignored, as no listener has it in PolicyNames")
		}
	}
}

// checkAccess refuses a load balancer that limits who may connect, unless the user says who may.
// The rules of a security group and the bounds of a private network are the cloud's, and need not hold here.
func (im *importer) checkAccess(properties object) {
	limit := func(v value) {
		if len(im.AllowedSources) == 0 {
			v.fail("limits who may connect, which cannot be imported; give the networks with --allowed-source, or --allowed-source any")
		} else {
			v.note("replaced by --allowed-source")
		}
	}
	groups := properties.get("SecurityGroups")
	if groups.node != nil && (groups.node.Kind != document.List || len(groups.node.Items) > 0) {
		limit(groups)
	}
	// It is not resolved, as it may use any function.
	if scheme := properties.get("Scheme"); scheme.node != nil && scheme.node.Str() != "internet-facing" {
		limit(scheme)
	}
}

func readHealthCheck(check object) *v1alpha1.Monitor {
	if check.node == nil {
		return nil
	}
	check.expect(nil, "Target", "HealthyThreshold", "UnhealthyThreshold", "Interval", "Timeout")
	monitor := &v1alpha1.Monitor{
		Successes:       check.get("HealthyThreshold").number(1, maxThreshold),
		Failures:        new(check.get("UnhealthyThreshold").number(1, maxThreshold)),
		IntervalSeconds: check.get("Interval").number(1, maxSeconds),
		TimeoutSeconds:  check.get("Timeout").number(1, maxSeconds),
	}
	if monitor.IntervalSeconds != 0 && monitor.IntervalSeconds < monitor.TimeoutSeconds {
		check.fail("Interval must be larger than Timeout")
	}
	if target, ok := check.get("Target").text(); ok && !readTarget(target, monitor) {
		const forms = "TCP:PORT, SSL:PORT, HTTP:PORT/PATH or HTTPS:PORT/PATH"
		check.get("Target").fail("%s is not %s, in up to %d characters", quote(target), forms, maxTargetLength)
	}
	return monitor
}

func readTarget(target string, monitor *v1alpha1.Monitor) bool {
	parts := checkTarget.FindStringSubmatch(strings.TrimSpace(target))
	if parts == nil || len(target) > maxTargetLength {
		return false
	}
	port, err := strconv.ParseUint(parts[2], 10, 16)
	monitor.Type = monitorTypes[strings.ToUpper(parts[1])]
	monitor.Port, monitor.Path = int32(port), parts[3]
	requests := monitor.Type == v1alpha1.MonitorHTTP || monitor.Type == v1alpha1.MonitorHTTPS
	if requests {
		monitor.ExpectStatus = 200
	}
	return err == nil && port > 0 && monitor.Type != "" && requests == (monitor.Path != "")
}

func (im *importer) readInstances(list value) []netip.Addr {
	var addresses []netip.Addr
	for _, item := range list.list(v1alpha1.MaxMembers) {
		id, ok := item.text()
		if !ok {
			continue
		}
		address, given := im.Instances[id]
		im.usedInstances[id] = true
		if !given {
			address, _ = netip.ParseAddr(id) // Anything but an address is an id, and is reported next.
		}
		if !address.IsValid() || address.Zone() != "" || address.IsUnspecified() {
			item.fail("the instance %s has no address; give it with --instance ID=ADDRESS", quote(id))
			continue
		}
		addresses = append(addresses, address.Unmap())
	}
	if len(addresses) == 0 {
		list.note("there are none, so add members to the set %s or name an app in membersFrom", memberSet)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

type cookiePolicy struct {
	value
	name   string
	maxAge int32
	used   bool
}

type policySet struct {
	cookies []cookiePolicy
	// others says that a name may also be that of an entry in Policies, which is not read.
	others bool
}

func readPolicies(properties object) *policySet {
	set := &policySet{others: properties.has("Policies")}
	for _, kind := range []string{lbCookiePolicy, appCookiePolicy} {
		for _, item := range properties.get(kind).list(maxListeners) {
			fields := item.required().object()
			policy := cookiePolicy{value: item}
			policy.name, _ = fields.get("PolicyName").text()
			if kind == appCookiePolicy {
				// Inserting a cookie of the application's name would overwrite its session.
				const effect = ": the balancer sets a cookie of its own, which lasts for the browser's session"
				fields.expect(map[string]string{"CookieName": effect}, "PolicyName")
			} else {
				fields.expect(nil, "PolicyName", "CookieExpirationPeriod")
				if period := fields.get("CookieExpirationPeriod").resolve(); period.node != nil {
					policy.maxAge = period.number(0, math.MaxInt32)
				}
			}
			set.cookies = append(set.cookies, policy)
		}
	}
	return set
}

func (set *policySet) apply(names value, mode v1alpha1.Mode) (stickiness *v1alpha1.Stickiness) {
	for _, item := range names.list(maxListeners) {
		name, ok := item.text()
		i := slices.IndexFunc(set.cookies, func(p cookiePolicy) bool { return p.name == name })
		switch {
		case !ok:
		case i < 0 && (set.others || strings.HasPrefix(name, predefinedPolicy)):
			item.note("ignored, as %s is not a stickiness policy", quote(name))
		case i < 0:
			item.fail("the load balancer has no policy %s", quote(name))
		case mode == v1alpha1.ModeTCP:
			item.fail("cookie stickiness needs the protocol HTTP")
		case stickiness != nil:
			item.fail("a listener may have only one stickiness policy")
		default:
			set.cookies[i].used = true
			stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie, MaxAgeSeconds: set.cookies[i].maxAge}
		}
	}
	return stickiness
}
