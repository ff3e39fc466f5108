// Package elb turns the classic load balancers of a Heat or CloudFormation template into services.
package elb

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// SizeLimit is the size of the largest template, in bytes.
const SizeLimit = 1 << 20

// AnySource lets everyone connect, if it is the only allowed source.
const AnySource = "any"

const (
	resourceType = "AWS::ElasticLoadBalancing::LoadBalancer"
	memberSet    = "static"

	maxListeners = 100
	// maxServices and maxMembers bound the output of one template.
	maxServices   = 1000
	maxMembers    = 100_000
	maxStemLength = 57
)

var (
	notInDeviceName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
	notInObjectName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Options supply what a template leaves to its stack.
type Options struct {
	// Instances has the address of each instance, by its id or the name of its resource.
	Instances  map[string]netip.Addr
	Parameters map[string]string
	// HAProxyGroups and Partition name the balancers. Set at least one.
	HAProxyGroups []string
	Partition     string
	// BindAddress is the address of every listener. Empty means all, which only HAProxy allows.
	BindAddress string
	// AllowedSources are the networks that may connect to every listener, or AnySource alone.
	// A template that limits access needs them.
	AllowedSources []string
	// NamePrefix goes before the names of resources, which are unique only within their template.
	NamePrefix string
	// Files are HAProxy's PEM files, and Profiles a BIG-IP's client SSL profiles. A TLS listener that lacks one is left out.
	Files, Profiles Certificates
	// InstanceCA is HAProxy's PEM file for verifying instances that speak TLS, or NoCA. Without it their listeners are left out.
	InstanceCA string
}

// importer holds what the load balancers of one template share.
type importer struct {
	Options
	services []v1alpha1.LoadBalancerService
	members  int
	// names and ports have the path of the listener that took each.
	names         map[string]string
	ports         map[int32]string
	usedInstances map[string]bool

	usedCertificates map[string]bool
	leftOut          int
}

// Import returns a service for each listener, in the order of resource name and then as listed,
// and notes on what they leave out. After any fault it returns no services.
func Import(text []byte, opts Options) (services []v1alpha1.LoadBalancerService, notes []string, err error) {
	node, err := parse(text)
	if err != nil {
		return nil, nil, err
	}
	t := &template{given: opts.Parameters}
	root := value{t: t}.with(node).object()
	t.parameters = root.section("Parameters").object().fields
	t.resources = root.section("Resources").object().fields
	for _, name := range slices.Sorted(maps.Keys(opts.Parameters)) {
		if _, declared := t.parameters[name]; !declared && !isPseudo(name) {
			t.errs = append(t.errs, fmt.Errorf("--parameter: the template has no parameter %s", quote(name)))
		}
	}

	im := &importer{
		Options: opts, names: map[string]string{}, ports: map[int32]string{},
		usedInstances: map[string]bool{}, usedCertificates: map[string]bool{},
	}
	for _, name := range slices.Sorted(maps.Keys(t.resources)) {
		if len(t.errs) >= maxErrors {
			break
		}
		// Macros such as Fn::ForEach are not resources.
		if strings.HasPrefix(name, "Fn::") {
			t.resources[name].note("ignored: macros are not expanded")
			continue
		}
		resource := t.resources[name].object()
		if kind := resource.section("Type").node; kind.Str() == resourceType {
			im.addLoadBalancer(name, resource)
		}
	}
	unused, err := im.unusedCertificates()
	switch {
	case len(t.errs) > 0:
		return nil, nil, errors.Join(t.errs...)
	case len(im.services)+im.leftOut == 0:
		return nil, nil, fmt.Errorf("the template has no resource of the type %s", resourceType)
	case err != nil:
		return nil, nil, err
	case len(im.services) == 0:
		return nil, t.notes, errors.New("every listener is left out")
	}
	t.notes = append(t.notes, unused...)
	for _, id := range slices.Sorted(maps.Keys(opts.Instances)) {
		if !im.usedInstances[id] {
			t.notes = append(t.notes, fmt.Sprintf("--instance: no load balancer lists %s", quote(id)))
		}
	}
	return im.services, t.notes, nil
}

// placed returns the settings that the options give every listener.
func (im *importer) placed() *v1alpha1.Settings {
	settings := &v1alpha1.Settings{Listener: &v1alpha1.Listener{Address: im.BindAddress}}
	if !slices.Contains(im.AllowedSources, AnySource) {
		settings.Listener.AllowedSources = slices.Clone(im.AllowedSources)
	}
	if len(im.HAProxyGroups) > 0 {
		settings.HAProxy = &v1alpha1.HAProxySettings{Groups: slices.Compact(slices.Sorted(slices.Values(im.HAProxyGroups)))}
	}
	if im.Partition != "" {
		settings.BigIP = &v1alpha1.BigIPSettings{Partition: im.Partition}
	}
	return settings
}

func (im *importer) addService(resource string, at value, settings *v1alpha1.Settings, addresses []netip.Addr, instancePort int32) {
	im.members += len(addresses)
	if len(im.services) == maxServices || im.members > maxMembers {
		at.fail("takes the template past the limit of %d listeners or %d members in all", maxServices, maxMembers)
		return
	}
	port := settings.Listener.Port
	stem := strings.Trim(notInDeviceName.ReplaceAllString(im.NamePrefix+resource, "_"), "_.-")
	if stem == "" || len(stem) > maxStemLength {
		sum := sha256.Sum256([]byte(im.NamePrefix + resource))
		stem = fmt.Sprintf("%.*selb%x", maxStemLength-11, stem, sum[:4])
	}
	settings.Name = fmt.Sprintf("%s_%d", stem, port)
	name := notInObjectName.ReplaceAllString(strings.ToLower(settings.Name), "-")
	if first, taken := im.names[name]; taken {
		at.fail("gives the name %s, as %s does; change the port or rename the resource", name, first)
	} else if first, taken := im.ports[port]; taken {
		at.note("%s also has the port %d, so give one of them another address or port before you apply them", first, port)
	}
	im.names[name], im.ports[port] = at.path, at.path

	// Even an empty set is written, since with none a device would keep the members it has.
	set := v1alpha1.MemberSet{Name: memberSet}
	for _, address := range addresses {
		set.Members = append(set.Members, v1alpha1.Member{Address: address.String(), Port: instancePort})
	}
	im.services = append(im.services, v1alpha1.LoadBalancerService{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "LoadBalancerService"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.LoadBalancerServiceSpec{Declared: settings, MemberSets: []v1alpha1.MemberSet{set}},
	})
}
