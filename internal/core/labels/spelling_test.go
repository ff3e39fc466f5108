package labels

import (
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

var bothBalancers = Options{Partitions: []string{"mesos"}, HAProxyGroups: []string{"external"}}

// verdicts lists, for both ports on the BIG-IP and then on HAProxy, x if invalid, w if warned of, and else a dot.
func verdicts(services []Service) (brief, messages string) {
	for _, s := range services {
		switch {
		case s.Settings == nil:
			brief += "x"
		case len(s.Problems) > 0:
			brief += "w"
		default:
			brief += "."
		}
		for _, p := range s.Problems {
			messages += p.Message + "\n"
		}
	}
	return brief, messages
}

func TestNearMissesAndUnknownLabels(t *testing.T) {
	for name, want := range map[string]struct{ verdicts, message string }{
		"F5_0_SSL_PROFLE":       {"x.w.", "did you mean F5_0_SSL_PROFILE?"},
		"F5_1_ALLOWED_SOURCE":   {".x.w", "did you mean F5_1_ALLOWED_SOURCES?"},
		"F5_0_BIND_ADR":         {"x.w.", "F5_0_BIND_ADDR?"},
		"F5_0_BIND_ADDRESS":     {"x.w.", "F5_0_BIND_ADDR?"},
		"F5_0_BNID_ADRD":        {"x.w.", "F5_0_BIND_ADDR?"},
		"F5_0_PROT":             {"x.w.", "F5_0_PORT?"},
		"F5_0_P\u041eRT":        {"x.w.", "F5_0_PORT?"},
		"f5-0-ssl.profile":      {"x.w.", "F5_0_SSL_PROFILE?"},
		"F50SSLPROFILE":         {"x.w.", "F5_0_SSL_PROFILE?"},
		"F5_0_IAPP_VARIBLE_a_b": {"x.w.", "F5_0_IAPP_VARIABLE_a_b?"},
		"F5_SSL_PROFILE":        {"xxww", "F5_1_SSL_PROFILE?"},
		"F5_n_SSL_PROFILE":      {"xxww", "F5_0_SSL_PROFILE?"},
		"F5_0_BIND_ADDR\t":      {"x.w.", "its name has a tab"},
		"\ufeffF5_1_PORT":       {".x.w", "its name has a byte order mark"},
		"HAPORXY_1_VHOST":       {".w.x", "HAPROXY_1_VHOST?"},
		"HAPROXY_0_AUHT":        {"w.x.", "HAPROXY_0_AUTH?"},
		"PACER_0_PROT":          {"x.x.", "PACER_0_PORT?"},

		"HAPROXY_{0}_BACKEND_NETWORK_ALLOWED_ACL": {"w.x.", "HAPROXY_0_BACKEND_NETWORK_ALLOWED_ACL?"},

		"F5_0_NOTE":                {"w.w.", "is not a label that pacer reads\n"},
		"HAPROXY_TEAM":             {"wwww", "is not a label that pacer reads\n"},
		"PACER_VERSION":            {"wwww", "is not a label that pacer reads\n"},
		"F5_2_PORT":                {"wwww", "the app's ports end at 1"},
		"HAPROXY_DEPLOYMENT_COLOR": {"wwww", "HAPROXY_DEPLOYMENT_COLOUR?"},

		"HAPROXY_DEPLOYMENT_COLOUR": {verdicts: "...."}, "HAPROXY_APP_ID": {verdicts: "...."}, "PACER_SPEC": {verdicts: "...."},
		"DB_PARTITION": {verdicts: "...."}, "PROXY_GROUP": {verdicts: "...."}, "APP_0_PORT": {verdicts: "...."},
		"pager-group": {verdicts: "...."}, "PACKER_GROUP": {verdicts: "...."}, "FS_PARTITION": {verdicts: "...."},
		"PACKER_NAME": {verdicts: "...."}, "traefik.port": {verdicts: "...."}, "": {verdicts: "...."}, "_": {verdicts: "...."},
	} {
		app := newApp(t, "/a", `"ports":[80,81]`, "HAPROXY_GROUP=external", name+"=secret")
		got, messages := verdicts(Services([]*workload.App{app}, bothBalancers))
		if got != want.verdicts || !strings.Contains(messages, want.message) || strings.Contains(messages, "secret") {
			t.Errorf("%q: got %s, want %+v:\n%s", name, got, want, messages)
		}
	}
}

func TestNoRealLabelIsANearMiss(t *testing.T) {
	for _, l := range slices.Concat(catalog, marathonLBLabels(), passiveLabels) {
		if s := spell(l.at(12)); !s.exact {
			t.Errorf("%s is read as %+v", l, s)
		}
		if s := spell(strings.ToLower(l.at(12))); s.exact || s.meant != l {
			t.Errorf("%s in lower case is read as %+v", l, s)
		}
	}
}

func TestASlipInWhatChoosesTheBalancerTakesNoServiceAway(t *testing.T) {
	strict := bothBalancers
	strict.HAProxyStrict = true
	for _, c := range []struct{ right, wrong, message string }{
		{"F5_PARTITION", "F5_PARTITON=mesos", "F5_PARTITION?"},
		{"F5_PARTITION", "F5_PARTITION=mesos\u200b", "its value has a zero-width space"},
		{"HAPROXY_GROUP", "haproxy_group=external", "HAPROXY_GROUP?"},
		{"HAPROXY_GROUP", "HAPROXY_0_GRUOP=external", "HAPROXY_0_GROUP?"},
		{"HAPROXY_GROUP", "HAPROXY_GROUP=external\u00a0", "its value has a no-break space"},
		{"", "HAPROXY_0_GRUOP=internal", "HAPROXY_0_GROUP?"},
		{"HAPROXY_0_ENABLED", "HAPROXY_0_ENABLE=true", "HAPROXY_0_ENABLED?"},
		{"HAPROXY_DEPLOYMENT_GROUP", "HAPROXY_DEPLOYMENT_GRP=shop", "HAPROXY_DEPLOYMENT_GROUP?"},
	} {
		app := newApp(t, "/a", `"ports":[80]`, "HAPROXY_GROUP=external", "HAPROXY_0_ENABLED=true", "HAPROXY_DEPLOYMENT_GROUP=shop")
		before := Services([]*workload.App{app}, strict)
		delete(app.Labels, c.right)
		name, value, _ := strings.Cut(c.wrong, "=")
		app.Labels[name] = value
		after := Services([]*workload.App{app}, strict)
		got, messages := verdicts(after)
		same := slices.EqualFunc(before, after, func(a, b Service) bool { return a.Name == b.Name })
		if !same || strings.Count(got, "x") != 1 || !strings.Contains(messages, c.message) {
			t.Errorf("%q: got %s, the same services: %t\n%s", c.wrong, got, same, messages)
		}
	}
}
