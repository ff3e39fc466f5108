package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"github.com/pacer-lb/pacer/bigip"
)

const required = "-m http://m:8080 --hostname lb --username u --password p --partition mesos "

type variables map[string]string

// read takes a command line through every step that the CLI does.
func read(t *testing.T, group Group, line string, env variables, file string) error {
	t.Helper()
	for _, st := range everySetting().settings {
		for _, name := range st.variables {
			t.Setenv(name, env[name])
		}
	}
	args := strings.Fields(line)
	if file != "" {
		args = append(args, "--config", write(t, file))
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	set := Bind(flags, group)
	args, err := FromMarathonLB(flags, args)
	if err == nil {
		args, err = Normalize(flags, args)
	}
	if err == nil {
		err = flags.Parse(args)
	}
	if err == nil && flags.NArg() > 0 {
		t.Fatalf("left over: %q", flags.Args())
	}
	if err == nil {
		err = set.Load()
	}
	if err == nil {
		err = set.Validate()
	}
	return err
}

func mustRead(t *testing.T, line string, env variables, file string) *Run {
	t.Helper()
	var r Run
	if err := read(t, &r, line, env, file); err != nil {
		t.Fatal(err)
	}
	return &r
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(MarathonLB{}, certificates{}, MarathonAuth{}, HAProxyLayout{}, Logging{}, Addresses{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestEveryFormGivesTheSameSettings(t *testing.T) {
	want := mustRead(t, required, nil, "")
	want.Marathon.URLs = []string{"http://a:8080", "https://b/marathon"}
	want.Labels.Partitions, want.Labels.HealthCheck, want.Labels.SNATPool = []string{"x", "y"}, true, "snat"
	want.Marathon.StreamTimeout, want.Changes.VerifyInterval = 45*time.Second, 2*time.Minute

	const yaml = "marathon:\n  - http://a:8080\n  - https://b/marathon\nhostname: lb\nusername: u\npassword: p\n" +
		"partition: [x, y]\nhealth-check: yes\nvs-snat-pool-name: snat\nsse-timeout: 45\nverify-interval: 2m\nowner-id:\n"
	for name, tc := range map[string]struct {
		line string
		env  variables
		file string
	}{
		"old flags": {line: "-m http://a:8080 https://b/marathon --hostname lb --username u --password p " +
			"--partition x --partition y --partition x -H --vs-snat-pool-name snat -t 45 -v 120"},
		"prefixes and clusters": {line: "-Hm http://a:8080 https://b/marathon --host lb --u=u --pass p --par x --part=y --vs snat -t45 --veri 2m"},
		"repeated flags": {line: "--marathon=http://a:8080 --marathon https://b/marathon --hostname lb --username u --password p " +
			"--partition x --partition y --health --vs-snat-pool-name snat --s 45s --verify-interval 120.0"},
		"old variables": {env: variables{
			"MARATHON_URL": "[http://a:8080, https://b/marathon]", "F5_CC_BIGIP_HOSTNAME": "lb", "F5_CC_BIGIP_USERNAME": "u",
			"F5_CC_BIGIP_PASSWORD": "p", "F5_CC_PARTITIONS": "[x, y]", "F5_CC_USE_HEALTHCHECK": "True",
			"F5_CC_F5_VS_SNAT_POOL_NAME": "snat", "F5_CC_SSE_TIMEOUT": "45", "F5_CC_VERIFY_INTERVAL": "120",
		}},
		"new variables": {env: variables{
			"PACER_MARATHON": "http://a:8080,https://b/marathon", "PACER_HOSTNAME": "lb", "PACER_USERNAME": "u",
			"PACER_PASSWORD": "p", "PACER_PARTITION": `["x","y"]`, "PACER_HEALTH_CHECK": "1", "F5_CC_USE_HEALTHCHECK": "False",
			"PACER_VS_SNAT_POOL_NAME": "snat", "PACER_SSE_TIMEOUT": "45s", "PACER_VERIFY_INTERVAL": "2m",
		}},
		"file":              {file: yaml},
		"file from Windows": {file: "\ufeff---\r\n" + strings.ReplaceAll(yaml, "\n", "\r\n")},
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustRead(t, tc.line, tc.env, tc.file), want) })
	}
}

func TestPrecedence(t *testing.T) {
	r := mustRead(t, required+"--owner-id flag",
		variables{"PACER_OWNER_ID": "variable", "PACER_NAMESPACE": "variable", "F5_CC_PARTITIONS": "[other]", "F5_CC_USE_HEALTHCHECK": "False"},
		"owner-id: file\nnamespace: file\ndata-dir: file\nhealth-check: true")
	equal(t, []string{r.Changes.OwnerID, r.Store.Namespace, r.Store.DataDir}, []string{"flag", "variable", "file"})
	equal(t, r.Labels, Labels{
		Addresses:  Addresses{ReuseDelay: time.Hour, layout: &r.HAProxy.Layout},
		Partitions: []string{"mesos"}})
}

func TestPasswordFileReplacesAnInheritedPassword(t *testing.T) {
	path := write(t, "new\n")
	var b BigIP
	if err := read(t, &b, "--hostname lb --username u --password-file "+path, variables{"F5_CC_BIGIP_PASSWORD": "old"}, ""); err != nil {
		t.Fatal(err)
	}
	equal(t, []string{b.Password, b.PasswordFile}, []string{"", path})
}

func TestValuesStayAsWritten(t *testing.T) {
	for _, password := range []string{"0123", "no", "1e3", "--marathon", "-m"} {
		const line = "-m http://m --hostname lb --username u --partition p "
		equal(t, mustRead(t, line, nil, "password: "+password).BigIP.Password, password)
		equal(t, mustRead(t, line+"--password "+password, nil, "").BigIP.Password, password)
	}
}

func TestOldLogSettings(t *testing.T) {
	r := mustRead(t, required, variables{"F5_CC_LOG_LEVEL": "WARNING", "F5_CC_LOG_FORMAT": "%(asctime)s %(message)s", "FRAMEWORK_NAME": "self"}, "")
	equal(t, r.Logging.Level(), zapcore.WarnLevel)
	equal(t, r.Logging.PythonFormat() && !r.Logging.JSON(), true)
	equal(t, r.Labels.FrameworkName, "self")
}

func TestHostnameForms(t *testing.T) {
	for text, want := range map[string]string{
		"lb": "lb:443", "LB:8443": "lb:8443", "https://10.0.0.1/": "10.0.0.1:443", "https://lb:8443": "lb:8443",
		"2001:db8::1": "[2001:db8::1]:443", "[2001:db8::1]": "[2001:db8::1]:443", "[2001:db8::1]:8443": "[2001:db8::1]:8443",
	} {
		got, err := bigip.HostPort(splitList(text)[0])
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestOneFileServesSeveralCommands(t *testing.T) {
	var c Client
	if err := read(t, &c, "", nil, "data-dir: /var/lib/pacer\npartition: [a]\npassword-file: /missing"); err != nil {
		t.Fatal(err)
	}
	equal(t, c, Client{DataDir: "/var/lib/pacer"})
	for _, st := range Bind(pflag.NewFlagSet("", pflag.ContinueOnError), &Client{}).settings {
		if everySetting().lookup(st.flag.Name) == nil {
			t.Errorf("a config file with %s would be refused", st.flag.Name)
		}
	}
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	const secret = "hunter2"
	for _, tc := range []struct {
		line string
		env  variables
		file string
		want string
	}{
		{want: "--marathon is required"},
		{want: "F5_CC_PARTITIONS"},
		{line: "--hostname lb --username u --password p --partition mesos", want: "give --marathon none"},
		{line: required + "-m none", want: "--marathon: URL 2"},
		{line: "--haproxy-group a,b", want: "--haproxy-group: "},
		{line: "--haproxy-group a --partition mesos", want: "--hostname is required"},
		{line: "--haproxy-group a --hostname lb --username u --password p", want: "--partition is required"},
		{line: "--haproxy-group a --haproxy-name Edge_1", want: "--haproxy-name"},
		{line: "--haproxy-group a --haproxy-http-address 80", want: "--haproxy-http-address"},
		{line: "--haproxy-group a --haproxy-template /missing", want: "--haproxy-template"},
		{line: "--haproxy-group a --haproxy-master-socket m.sock", want: "needs --haproxy-config"},
		{line: required + "--haproxy-config haproxy.cfg", want: "--haproxy-group is required"},
		{line: required + "--log x", want: "--log is ambiguous"},
		{line: required + "--dry", want: "--dry is a flag of marathon-lb"},
		{line: required + "-v 0", want: "at least 1s"},
		{line: required, env: variables{"F5_CC_SSE_TIMEOUT": "soon"}, want: "F5_CC_SSE_TIMEOUT (--sse-timeout)"},
		{line: required, env: variables{"F5_CC_USE_HEALTHCHECK": "maybe"}, want: "must be true or false"},
		{line: required + "--partition *", want: "--partition"},
		{line: required + "-m ftp://u:" + secret + "@m", want: "--marathon: URL 2"},
		{line: required + "--hostname https://u:" + secret + "@lb", want: "--hostname: must not hold credentials"},
		{line: required + "--hostname http://b", want: "--hostname"},
		{line: required + "--hostname b:70000", want: "1 to 65535"},
		{line: required + "--hostname https://lb:443", want: "given twice"},
		{line: required + "--password-file /missing", want: "only one of --password and --password-file"},
		{line: required + "--bigip-ca-cert /missing", want: "--bigip-ca-cert: "},
		{line: required + "--bigip-cert-fingerprint abc", want: "--bigip-cert-fingerprint: "},
		{line: required + "--kubeconfig k", want: "needs --store kubernetes"},
		{line: required + "--leader-elect-lease-duration 5", want: "--leader-elect-lease-duration must be longer"},
		{line: required + "-n Prod", want: "--namespace"},
		{line: required + "--metrics-bind-address 9090", want: "--metrics-bind-address"},
		{line: required + "--log-level loud", want: "--log-level"},
		{line: required + "--log-format xml", want: "--log-format"},
		{line: required, file: "adopt: true\ndry_run: true", want: `line 2: unknown setting "dry_run"`},
		{line: required, file: "adopt: true\nadopt: false", want: `:2: "adopt" is there twice`},
		{line: required, file: "adopt: true\n---\nadopt: false", want: "adopt is set twice"},
		{line: required, file: "owner-id: [a, b]", want: "owner-id: expected a single value"},
		{line: required, file: "password=" + secret, want: "flag-name: value"},
		{line: required, file: "password:" + secret + ": x", want: `unknown setting "password"`},
		{line: required, file: "dcos-auth-token: *" + secret, want: "starts with * in quotes"},
		{line: required, file: "dcos-auth-token: !" + secret, want: "starts with ! in quotes"},
		{line: required, file: strings.Repeat("#", 1<<20+1), want: "limit of 1 MiB"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			err := read(t, &Run{}, tc.line, tc.env, tc.file)
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSkippingVerificationSparesWhatHasItsOwnTrust(t *testing.T) {
	r := mustRead(t, required+"--insecure-skip-verify --hostname 2001:db8::1", nil, "")
	equal(t, r.BigIPConfig(nil).Hosts, []string{"lb:443", "[2001:db8::1]:443"})
	equal(t, []bool{r.BigIPConfig(nil).Insecure, r.MarathonAuth.Config().InsecureSkipVerify}, []bool{true, true})

	r.BigIP.Fingerprint, r.MarathonAuth.client.CACertFile = "pinned", "ca.pem"
	equal(t, []bool{r.BigIPConfig(nil).Insecure, r.MarathonAuth.Config().InsecureSkipVerify}, []bool{false, false})

	r = mustRead(t, required+"--marathon-insecure-skip-verify", nil, "")
	equal(t, []bool{r.BigIPConfig(nil).Insecure, r.MarathonAuth.Config().InsecureSkipVerify}, []bool{false, true})
}

func TestEitherDeviceNeedsNoMarathon(t *testing.T) {
	if r := mustRead(t, "--haproxy-group external", nil, ""); r.DrivesBigIP() || !r.DrivesHAProxy() || r.Marathon.Followed() {
		t.Errorf("with only a group: %+v", r)
	}
	if r := mustRead(t, "-m none --hostname lb --username u --password p --partition mesos", nil, ""); !r.DrivesBigIP() || r.DrivesHAProxy() || r.Marathon.Followed() {
		t.Errorf("with --marathon none: %+v", r)
	}
}
