package elb

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var options = Options{
	HAProxyGroups:  []string{"external"},
	AllowedSources: []string{AnySource},
	Instances:      map[string]netip.Addr{"WebServer": netip.MustParseAddr("192.0.2.11"), "i-0a1": netip.MustParseAddr("2001:db8::1")},
}

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryFormatGivesTheSameServices(t *testing.T) {
	spec := func(s v1alpha1.Settings, port int32, addresses ...string) v1alpha1.LoadBalancerServiceSpec {
		s.HAProxy = &v1alpha1.HAProxySettings{Groups: []string{"external"}}
		set := v1alpha1.MemberSet{Name: "static"}
		for _, address := range addresses {
			set.Members = append(set.Members, v1alpha1.Member{Address: address, Port: port})
		}
		return v1alpha1.LoadBalancerServiceSpec{Declared: &s, MemberSets: []v1alpha1.MemberSet{set}}
	}
	check := func(port int32) []v1alpha1.Monitor {
		return []v1alpha1.Monitor{{
			Type: "http", Path: "/health", Port: port, ExpectStatus: 200, IntervalSeconds: 30, TimeoutSeconds: 30, Successes: 3, Failures: new(int32(5)),
		}}
	}
	want := map[string]v1alpha1.LoadBalancerServiceSpec{
		"shop-80": spec(v1alpha1.Settings{
			Name: "Shop_80", Mode: "http", Listener: &v1alpha1.Listener{Port: 80}, Monitors: check(0),
			Stickiness: &v1alpha1.Stickiness{Type: "Cookie", CookieName: "AWSELB", MaxAgeSeconds: 3600},
		}, 8080, "192.0.2.10", "192.0.2.11"),
		"shop-5432": spec(v1alpha1.Settings{Name: "Shop_5432", Mode: "tcp", Listener: &v1alpha1.Listener{Port: 5432}, Monitors: check(8080)},
			15432, "192.0.2.10", "192.0.2.11"),
		"spare-81": spec(v1alpha1.Settings{Name: "Spare_81", Mode: "tcp", Listener: &v1alpha1.Listener{Port: 81}}, 81, "192.0.2.9", "2001:db8::1"),
	}
	for _, name := range []string{"shop.yaml", "shop.json", "shop-hot.yaml"} {
		services, notes, err := Import([]byte(sample(t, name)), options)
		got := map[string]v1alpha1.LoadBalancerServiceSpec{}
		for _, service := range services {
			got[service.Name] = service.Spec
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
		if len(notes) != 3 || !strings.Contains(notes[1], "SecurityGroups: replaced") {
			t.Errorf("%s: notes %q", name, notes)
		}
	}
}

func TestEditsToATemplate(t *testing.T) {
	for _, c := range []struct{ old, new, fault, note string }{
		{"Timeout: 30", "Timeout: 31", "Shop.Properties.HealthCheck: Interval must be larger than Timeout", ""},
		{"Interval: 30", "", "HealthCheck.Interval: is required", ""},
		{"HealthCheck:", "HealthChek:", "Shop.Properties.HealthChek: unknown property", ""},
		{"/health", "", `Target: "HTTP:8080" is not`, ""},
		{"/health", `/a\nb`, `Target: "HTTP:8080/a\nb" is not`, ""},
		{`"80"`, "eighty", `Listeners[0].LoadBalancerPort: "eighty" is not a whole number`, ""},
		{"15432", "1.5432E+04", "", ""},
		{"15432", "NaN", "Listeners[1].InstancePort", ""},
		{"15432", "65536", "Listeners[1].InstancePort", ""},
		{"Port: 5432", "Port: 80", "Listeners[1]: gives the name shop-80", ""},
		{"Protocol: HTTP", "Protocol: UDP", "Listeners[0].Protocol", ""},
		{"Protocol: HTTP", "Protocol: TCP", "stickiness needs the protocol HTTP", ""},
		{"Protocol: TCP}", "Protocol: TCP, InstanceProtocol: HTTPS}", "Listeners[1].InstanceProtocol", ""},
		{"Protocol: TCP}", "Protocol: TCP, Protocol: HTTP}", `"Protocol" is there twice`, ""},
		{"Names: [hour]", "Names: [day]", `has no policy "day"`, ""},
		{"Subnets: [subnet-1]", "", "Spare.Properties.AvailabilityZones: is required", ""},
		{"- {LoadBalancerPort: 81, InstancePort: 81, Protocol: TCP}", "  []", "Spare.Properties.Listeners: must have a listener", ""},
		{"192.0.2.10", "i-0b2", `Instances[1]: the instance "i-0b2" has no address`, ""},
		{"192.0.2.10", "0.0.0.0", "Instances[1]", ""},
		{"!Ref WebServer", "!Ref Web", `Ref finds nothing called "Web"`, ""},
		{"!Ref WebPort", "!If [a, 1, 2]", `InstancePort: the function "Fn::If" is not supported`, ""},
		{`, Default: "i-0a1, 192.0.2.9"`, "", `the parameter "Spares" has no default`, ""},
		{`"i-0a1, 192.0.2.9"`, "!Ref Spares", "too complex", ""},
		{"Resources:", "---\nResources:", "a file may hold only one", ""},
		{"Resources:", "Outputs:", "has no resource of the type", ""},
		{"Port: 81,", "Port: 80,", "", "also has the port 80"},
		{"Names: [hour]", "Names: []", "", "no listener has it"},
		{"Instances: !Ref Spares", "", "", "Spare.Properties.Instances: there are none"},
		{"LBCookieStickinessPolicy:\n        - {PolicyName: hour, CookieExpirationPeriod:", "AppCookieStickinessPolicy:\n        - {PolicyName: hour, CookieName:", "", "a cookie of its own"},
	} {
		services, notes, err := Import([]byte(strings.Replace(sample(t, "shop.yaml"), c.old, c.new, 1)), options)
		if fault := fmt.Sprint(err); (err == nil) != (c.fault == "") || (err == nil) != (len(services) == 3) ||
			!strings.Contains(fault, c.fault) || strings.Contains(fault, "\n") || !strings.Contains(strings.Join(notes, "\n"), c.note) {
			t.Errorf("%q as %q: got %v with the notes %q", c.old, c.new, err, notes)
		}
	}
}

func TestALimitOnAccessIsNeverDropped(t *testing.T) {
	opts := options
	opts.AllowedSources = nil
	for property, limits := range map[string]bool{
		"SecurityGroups: [sg-1]": true, "SecurityGroups: !Ref Groups": true, "Scheme: internal": true, "Scheme: !If [a, b, c]": true,
		"SecurityGroups: []": false, "Scheme: internet-facing": false,
	} {
		text := strings.Replace(sample(t, "shop.yaml"), "SecurityGroups: [!GetAtt Group.GroupId]", property, 1)
		_, _, err := Import([]byte(text), opts)
		if (err != nil) != limits || strings.Contains(fmt.Sprint(err), "--allowed-source") != limits {
			t.Errorf("%s: %v", property, err)
		}
	}
}

func TestParameters(t *testing.T) {
	opts := options
	opts.Parameters = map[string]string{"WebPort": "9000"}
	services, _, err := Import([]byte(sample(t, "shop.yaml")), opts)
	if err != nil || services[0].Spec.MemberSets[0].Members[0].Port != 9000 {
		t.Errorf("got %+v, %v", services, err)
	}
	opts.Parameters = map[string]string{"Webport": "9000"}
	if _, _, err := Import([]byte(sample(t, "shop.yaml")), opts); err == nil {
		t.Error("a parameter that the template lacks was taken")
	}
}

func TestAliasesCannotMultiplyTheWork(t *testing.T) {
	text := "a0: &a0 {x: y}\n"
	for i := range 9 {
		text += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 30))
	}
	for text, want := range map[string]string{text + "Resources: *a9": "past the limit", "Resources: &a {<<: *a}": "deeper than the limit"} {
		if _, _, err := Import([]byte(text), options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzImport(f *testing.F) {
	for _, name := range []string{`"\e[0m é"`, "_", "a b/c", strings.Repeat("Long.", 80)} {
		f.Add(strings.Replace(sample(f, "shop.yaml"), "Shop:", name+":", 1))
	}
	f.Add(sample(f, "shop.json"))
	f.Add(sample(f, "shop-hot.yaml"))
	f.Fuzz(func(t *testing.T, text string) {
		services, notes, err := Import([]byte(text), options)
		if said := fmt.Sprint(notes, err); strings.ContainsFunc(said, func(c rune) bool { return c != '\n' && unicode.IsControl(c) }) {
			t.Fatalf("control character in %q", said)
		}
		for _, service := range services {
			if faults := validation.IsDNS1123Label(service.Name); len(faults) > 0 {
				t.Fatalf("%q: %v", service.Name, faults)
			}
		}
	})
}
