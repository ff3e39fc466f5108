package elb

import (
	"fmt"
	"strings"
	"testing"
)

const secured = `{"Resources": {
"Boot": {"Type": "AWS::EC2::Instance", "Properties": {"UserData": [" - a\n", "\/\ud83d\ude00\t: #"]}},
"Web": {"Type": "AWS::ElasticLoadBalancing::LoadBalancer", "Properties": {"Subnets": [], "Instances": ["192.0.2.1"], "Listeners": [
	{"LoadBalancerPort": 80, "InstancePort": 8080, "Protocol": "HTTP"},
	{"LoadBalancerPort": 443, "InstancePort": 8080, "Protocol": "HTTPS", "InstanceProtocol": "HTTP",
	 "SSLCertificateId": {"Fn::GetAtt": ["Cert", "Arn"]}, "PolicyNames": ["ELBSecurityPolicy-2016-08"]},
	{"LoadBalancerPort": 993, "InstancePort": 143, "Protocol": "ssl", "SSLCertificateId": {"Ref": "Mail"}},
	{"LoadBalancerPort": 8443, "InstancePort": 8443, "Protocol": "HTTPS", "InstanceProtocol": "HTTPS", "SSLCertificateId": "arn:x/y"}
]}}}}`

func TestATLSListenerHasItsCertificateOrIsLeftOut(t *testing.T) {
	for _, c := range []struct{ balancers, files, profiles, want, said string }{
		{"haproxy", "", "", "80 http", "port 443 is left out, as it speaks TLS and has no certificate; give --certificate 443=FILE"},
		{"haproxy", "443=/a.pem", "", "80 http, 443 http /a.pem", "port 993 is left out"},
		{"haproxy", "/a=b.pem Mail=/m.pem", "", "80 http, 443 http /a=b.pem, 993 tcp /m.pem", "port 8443 is left out"},
		{"bigip none", "", "arn:x/y=/Common/y", "80 http, 8443 http /Common/y /Common/serverssl", "--ssl-profile 443="},
		{"bigip", "", "8443=/Common/y", "80 http", "does not verify them"},
		{"haproxy none", "8443=/a.pem", "", "80 http, 8443 http /a.pem { true }", ""},
		{"haproxy ca", "8443=/a.pem", "", "80 http, 8443 http /a.pem {/ca.pem false }", ""},
		{"bigip", "993=/Common/m", "", "80 http, 993 tcp /Common/m", ""},
		{"haproxy bigip", "/a.pem", "443=/Common/a", "80 http, 443 http /a.pem /Common/a", "--ssl-profile 993="},
		{"haproxy", "/a.pem 444=/b.pem", "", "", `no HTTPS or SSL listener has the port or SSLCertificateId "444"`},
		{"haproxy", "/a.pem /b.pem", "", "", "write PORT= before each"},
		{"haproxy", "a.pem", "", "", "is not the absolute path"},
		{"haproxy", "", "/Common/a", "", "needs --partition"},
		{"bigip", "/etc/a.pem", "", "", "is not a BIG-IP's client SSL profile"},
	} {
		var opts Options
		_, trust, _ := strings.Cut(c.balancers, " ")
		opts.InstanceCA = map[string]string{"none": NoCA, "ca": "/ca.pem"}[trust]
		if strings.Contains(c.balancers, "haproxy") {
			opts.HAProxyGroups = []string{"external"}
		}
		if strings.Contains(c.balancers, "bigip") {
			opts.Partition = "mesos"
		}
		got, said := importSecured(opts, strings.Fields(c.files), strings.Fields(c.profiles))
		if got != c.want || !strings.Contains(said, c.said) {
			t.Errorf("%+v: got %q, and %s", c, got, said)
		}
	}
}

func importSecured(opts Options, files, profiles []string) (listeners, said string) {
	if err := opts.CompleteTLS(files, profiles); err != nil {
		return "", err.Error()
	}
	services, notes, err := Import([]byte(secured), opts)
	var all []string
	for _, service := range services {
		s := service.Spec.Declared
		text := fmt.Sprint(s.Listener.Port, " ", s.Mode)
		if tls := s.Listener.TLS; tls != nil {
			text += fmt.Sprintf(" %s %s", tls.CertificateFile, tls.Profile)
		}
		if s.BigIP != nil {
			text += " " + string(s.BigIP.ServerTLSProfile)
		}
		if s.HAProxy != nil && s.HAProxy.MemberTLS != nil {
			text += fmt.Sprint(" ", *s.HAProxy.MemberTLS)
		}
		all = append(all, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(all, ", "), fmt.Sprint(notes, err)
}

func TestATemplateWithNothingToServeFails(t *testing.T) {
	_, notes, err := Import([]byte(strings.Replace(secured, `"HTTP"}`, `"HTTPS"}`, 1)), options)
	if err == nil || !strings.Contains(fmt.Sprint(notes), "port 80 is left out") {
		t.Errorf("got %v, and %q", err, notes)
	}
}
