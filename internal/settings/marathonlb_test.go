package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/pacer-lb/pacer/internal/core/labels"
)

// These tests only parse: marathon-lb's default addresses are never dialled or bound.

// inContainer sets the container's variables, and clears those that the test's own environment may have.
func inContainer(t *testing.T, env variables) {
	t.Helper()
	for _, name := range lbVariables {
		t.Setenv(name, "")
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
}

var lbVariables = []string{
	"POLL_INTERVAL", "HAPROXY_SSL_CERT", "DCOS_SERVICE_ACCOUNT_CREDENTIAL", "MARATHON_USER", "MARATHON_PASSWORD", "VAULT_TOKEN",
	"MESOS_SANDBOX", "HAPROXY_SYSCTL_PARAMS", "HAPROXY_SYSCTL_NONSTRICT", "HAPROXY_SYSLOGD", "HAPROXY_GLOBAL_DEFAULT_OPTIONS",
}

func keyPair(t *testing.T) string {
	t.Helper()
	certificate, key, err := certutil.GenerateSelfSignedCertKey("shop.test", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(certificate) + string(key)
}

func TestThePackagesCommandLineGetsMarathonLBsDefaults(t *testing.T) {
	inContainer(t, variables{"PORTS": "80,443", "HAPROXY_SYSLOGD": "false", "HAPROXY_SYSCTL_PARAMS": "net.core.somaxconn=10000 a.b=1"})
	r := mustRead(t, "sse --health-check --haproxy-map --max-reload-retries -1 --reload-interval 10 --group external", nil, "")
	config := r.HAProxy.Config(nil, r.Store.DataDir, r.Changes, nil)
	equal(t, r.Marathon.URLs, []string{"http://master.mesos:8080"})
	equal(t, []string{config.BindAddress, config.HTTPAddress, config.HTTPSAddress, config.StatsAddress, config.AppIDAddress},
		[]string{"0.0.0.0", ":80", ":443", ":9090", ":9091"})
	opts := r.Labels.Options()
	equal(t, opts.HashedPorts, labels.PortRange{First: 10050, Last: 10100})
	equal(t, map[string]bool{
		"order": config.OrderByWeight, "any check": opts.AnyCheckSuffices && opts.HealthCheck && opts.PreferContainerAddress, "stops": config.StopOnExit,
		"waits": r.AwaitsFirstSync(), "timeouts": strings.Contains(config.BaseTemplate(), "timeout server 30s"),
		"shares": r.HAProxy.SharesPorts(), "insecure": r.MarathonAuth.Config().InsecureSkipVerify, "logs": config.LogOutput,
	}, map[string]bool{
		"order": true, "any check": true, "stops": true, "waits": true, "timeouts": true, "shares": false, "insecure": false, "logs": false,
	})
	equal(t, r.MarathonLB.Sysctls, []Sysctl{{"net.core.somaxconn", "10000"}, {"a.b", "1"}})

	own := mustRead(t, "-m http://m:8080 --haproxy-group external", nil, "")
	config = own.HAProxy.Layout.config
	equal(t, []string{config.StatsAddress, config.AppIDAddress, string(own.MarathonLB.Mode)}, []string{Off, Off, ""})
	equal(t, own.AwaitsFirstSync() || config.OrderByWeight || own.Labels.AnyCheckSuffices || len(own.MarathonLB.Sysctls) > 0, false)
}

func TestMarathonLBsModes(t *testing.T) {
	inContainer(t, variables{"POLL_INTERVAL": "7"})
	for line, want := range map[string]Mode{
		"sse --group a": ModeSSE, "poll --group a": ModePoll, "poll --group a --sse": ModeSSE, "sse -d --group a": ModeDry,
		"--sse --group a": ModeFollow, "--group=a -Hs": ModeFollow, "--sse --haproxy-group a": ModeFollow, "--group a": ModeOnce,
		"-m http://a http://b --dr --group a": ModeDry, "--marathon-lb poll --group a": ModePoll,
		"--haproxy-group a --sse 45": "", "--haproxy-group a --sse=45": "",
	} {
		r := mustRead(t, line, nil, "")
		if r.MarathonLB.Mode != want || len(r.Labels.HAProxyGroups) != 1 || r.Labels.HAProxyGroups[0] != "a" {
			t.Errorf("%s: mode %q and groups %q, want %q and a", line, r.MarathonLB.Mode, r.Labels.HAProxyGroups, want)
		}
		equal(t, r.Changes.VerifyInterval == 7*time.Second, want == ModePoll)
		equal(t, r.HAProxy.StopOnExit, want == ModeSSE || want == ModePoll)
		equal(t, r.Marathon.StreamTimeout == 45*time.Second, want == "")
	}
	equal(t, mustRead(t, "", variables{"PACER_MARATHON_LB": "sse"}, "haproxy-group: a").HAProxy.Layout.config.StatsAddress, ":9090")
}

func TestEveryUniquePrefixOfMarathonLBsFlagsWorks(t *testing.T) {
	equal(t, len(lbFlags), 29+1) // argparse adds --help.
	flags := everySetting().flags
	for _, flag := range lbFlags {
		translate := func(name string) ([]string, error) {
			args := []string{"sse", "--" + name}
			if flag.takesValue {
				args = append(args, "1")
			}
			return FromMarathonLB(flags, append(args, "--group", "a"))
		}
		want, wantErr := translate(flag.name)
		if (wantErr != nil) != (flag.name == "command") || (wantErr == nil && want[len(want)-1] != "--haproxy-group=a") {
			t.Fatalf("--%s gives %q, %v", flag.name, want, wantErr)
		}
		for n := 1; n < len(flag.name); n++ {
			prefix := flag.name[:n]
			got, err := translate(prefix)
			rival := lbFlagWhere(func(f lbFlag) bool { return f.name != flag.name && strings.HasPrefix(f.name, prefix) })
			switch {
			case lbFlagNamed(prefix) != nil:
			case rival == nil:
				equal(t, got, want)
			case err == nil || !strings.Contains(err.Error(), "ambiguous"):
				t.Errorf("--%s gives %q, %v", prefix, got, err)
			}
		}
	}
}

func TestMarathonLBsFlagsTakeEffect(t *testing.T) {
	inContainer(t, nil)
	r := mustRead(t, "poll -Hmhttp://a http://b --group a --group b --strict --ssl-certs /a.pem,/b.pem --dont --group-h --auth u:p:q "+
		"--min 1 --max-s 2 --log-l NOTSET --haproxy-stats-address 127.0.0.1:1 -v 9 --health-check-any=false", nil, "")
	config := r.HAProxy.Layout.config
	equal(t, [][]string{r.Marathon.URLs, r.Labels.HAProxyGroups, config.Certificates}, [][]string{{"http://a", "http://b"}, {"a", "b"}, {"/a.pem", "/b.pem"}})
	equal(t, []string{config.HTTPAddress, config.HTTPSAddress, config.AppIDAddress, config.StatsAddress, r.MarathonAuth.client.Credentials},
		[]string{Off, Off, ":9091", "127.0.0.1:1", "u:p:q"})
	equal(t, r.Labels.HealthCheck && r.Labels.HAProxyStrict && config.CertificatesByHost && !r.Labels.AnyCheckSuffices, true)
	equal(t, r.Labels.HashedPorts, labels.PortRange{First: 1, Last: 2})
	equal(t, r.Changes.VerifyInterval, 9*time.Second)
}

func TestMarathonLBsLogins(t *testing.T) {
	inContainer(t, variables{"MARATHON_USER": "u", "MARATHON_PASSWORD": "p", "VAULT_TOKEN": "t"})
	equal(t, mustRead(t, "sse --group a", nil, "").MarathonAuth.client.Credentials, "u:p")
	equal(t, mustRead(t, "--haproxy-group a", nil, "").MarathonAuth.client.Credentials, "")
	t.Setenv("DCOS_SERVICE_ACCOUNT_CREDENTIAL", "{}")
	client := mustRead(t, "sse --group a", nil, "").MarathonAuth.client
	equal(t, []string{client.Credentials, client.DCOSCredentials}, []string{"", "{}"})
	client = mustRead(t, "sse --group a --auth-credentials a:b", nil, "").MarathonAuth.client
	equal(t, []string{client.Credentials, client.DCOSCredentials}, []string{"a:b", ""})
}

func TestMarathonLBsMistakesSayWhatToUse(t *testing.T) {
	const secret = "hunter2"
	for _, tc := range []struct {
		line string
		env  variables
		want string
	}{
		{"sse", nil, "--group is required"},
		{"sse --group", nil, "--group needs a value"},
		{"sse --group --dry", nil, "--group needs a value"},
		{"sse --group a --sse=1", nil, "--sse takes no value"},
		{"sse --group a --listening=" + secret, nil, "unknown flag: --listening"},
		{"sse --group a -c reload", nil, "--haproxy-master-socket"},
		{"sse --group a --max 1", nil, "ambiguous"},
		{"sse --group a --min-serv 0", nil, "or both be 0"},
		{"sse --group a --auth-credentials " + secret, nil, "user:password"},
		{"--haproxy-group a --strict-mode", nil, "begin the command line with sse or poll"},
		{"--group a --haproxy-stop-on-exit", nil, "add --sse"},
		{"--marathon-lb event --haproxy-group a", nil, "must be sse, poll"},
		{"sse --group a --haproxy-share-ports --haproxy-master-socket s --haproxy-config c", nil, "--adopt"},
		{"poll --group a", variables{"POLL_INTERVAL": "soon"}, "POLL_INTERVAL: must be seconds"},
		{"sse --group a", variables{"VAULT_TOKEN": secret}, "--marathon-auth-credential-file"},
		{"sse --group a", variables{"MARATHON_PASSWORD": secret}, "set both"},
		{"sse --group a", variables{"HAPROXY_SSL_CERT": secret}, "HAPROXY_SSL_CERT must hold a certificate and its key"},
		{"sse --group a", variables{"HAPROXY_SYSCTL_PARAMS": "../../etc/x=1"}, "is not of the form"},
	} {
		inContainer(t, tc.env)
		if err := read(t, &Run{}, tc.line, nil, ""); err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s with %v: got %v, want %q and no secret", tc.line, tc.env, err, tc.want)
		}
	}
}

func TestCertificatesFromVariablesAreKeptInTheDataDirectory(t *testing.T) {
	pair, dir := keyPair(t), filepath.Join(t.TempDir(), "data")
	line := "sse --group a --data-dir " + dir
	kept := func(name string) string { return filepath.Join(dir, "certificates", name) }
	inContainer(t, variables{"HAPROXY_SSL_CERT": strings.ReplaceAll(pair, "\n", `\n`), "HAPROXY_SSL_CERT100": strings.ReplaceAll(pair, "\n", "\r\n")})

	staged := mustRead(t, line, nil, "")
	remove, err := staged.StageCertificates()
	path := staged.HAProxy.Layout.config.MovedCertificates[lbCertificate]
	equal(t, err == nil && holdsKeyPair(path), true)
	remove()
	_, err = os.Stat(dir)
	equal(t, os.IsNotExist(err) && !holdsKeyPair(path), true)

	r := mustRead(t, line+" --ssl-certs /site.pem", nil, "")
	equal(t, r.SaveCertificates(), nil)
	config := r.HAProxy.Layout.config
	equal(t, config.Certificates, []string{"/site.pem", "/etc/ssl/cert.pem", "/etc/ssl/cert100.pem"})
	equal(t, config.MovedCertificates, map[string]string{"/etc/ssl/cert.pem": kept("cert.pem"), "/etc/ssl/cert100.pem": kept("cert100.pem")})
	for _, path := range config.MovedCertificates {
		text, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		equal(t, string(text), pair+"\n")
		equal(t, info.Mode().Perm(), 0o600)
	}

	t.Setenv("HAPROXY_SSL_CERT", "")
	equal(t, mustRead(t, line+" --ssl-certs /site.pem", nil, "").HAProxy.Layout.config.Certificates, []string{"/site.pem"})
	if holdsKeyPair(lbCertificate) {
		return // This machine has a certificate there, which pacer would serve.
	}
	r = mustRead(t, line, nil, "")
	equal(t, r.SaveCertificates(), nil)
	first, _ := os.ReadFile(r.HAProxy.Layout.config.MovedCertificates[lbCertificate])
	equal(t, r.SaveCertificates(), nil)
	second, _ := os.ReadFile(kept(selfSigned))
	equal(t, r.SelfSigned() && holdsKeyPair(kept(selfSigned)) && string(first) == string(second), true)
}
