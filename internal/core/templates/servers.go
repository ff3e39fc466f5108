package templates

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Target is an address that a server's line names in place of the task's own.
type Target struct {
	// Host is a name or an IP address. Empty means the task's.
	Host string
	Port uint16
}

var (
	targetHost = regexp.MustCompile(`^([A-Za-z0-9_.-]{1,253}|[0-9A-Fa-f:.]{2,45})$`)
	fixedSNI   = regexp.MustCompile(`^str\((.+)\)$`)
	// guardOption matches the options of a server that bear on encryption, or on who is served and from where.
	guardOption = regexp.MustCompile(`ssl|tls|verify|crt|crl|cipher|disabled|source|usesrc|redir|socks`)
	// idleOptions ask for nothing that pacer's servers lack, and have this many arguments. A weight is the same for every task.
	idleOptions = map[string]int{
		"{otherOptions}": 0, "{healthCheckPortOptions}": 0, "enabled": 0, "no-sslv3": 0, "no-tlsv10": 0, "no-tlsv11": 0,
		"id": 1, "cookie": 1, "resolvers": 1, "resolve-prefer": 1, "init-addr": 1, "check-sni": 1,
	}
	// tuningOptions are not applied, and take an argument.
	tuningOptions = strings.Fields(`addr agent-addr agent-inter agent-port agent-send alpn downinter error-limit fastinter maxqueue minconn
		observe on-error on-marked-down on-marked-up pool-max-conn pool-purge-delay proto slowstart track`)
)

// FixedTarget returns the target that the text of BACKEND_SERVER_OPTIONS names, if any.
func FixedTarget(text string) *Target {
	if len(text) > MaxBytes {
		return nil
	}
	for _, d := range parse(serverOptions, text) {
		if d.err == nil && d.word(0) == "server" {
			target, _ := readTarget(d.word(2))
			return target
		}
	}
	return nil
}

func readTarget(address string) (*Target, error) {
	host, digits, err := net.SplitHostPort(address)
	own := host == "{host_ipv4}" || host == "{host}"
	if own && digits == "{port}" {
		return nil, nil
	}
	port, portErr := strconv.ParseUint(digits, 10, 16)
	switch {
	case err != nil || portErr != nil || port == 0 || (!own && !targetHost.MatchString(host)):
		return nil, errors.New("its address is neither the task's nor one HOST:PORT")
	case own:
		host = ""
	}
	return &Target{Host: strings.ToLower(host), Port: uint16(port)}, nil
}

// servers reads the templates of the health check and of the server's line.
func (t *translation) servers() {
	if len(t.s.Monitors) > 0 {
		kind := t.s.Monitors[0].Type
		requests := kind == v1alpha1.MonitorHTTP || kind == v1alpha1.MonitorHTTPS
		added, removed := t.changes("BACKEND_" + t.checkFamily() + "_HEALTHCHECK_OPTIONS")
		dropped := slices.ContainsFunc(removed, func(d directive) bool { return d.word(1) == "httpchk" })
		t.check.request = t.check.request || (requests && !dropped)
		t.each(added, t.backendLine)
	}
	lines, _ := t.lines(serverOptions)
	servers := 0
	t.each(lines, func(d directive) (err error) {
		if d.word(0) != "server" {
			return t.backendLine(d)
		}
		if servers++; servers > 1 {
			return errors.New("a template may name one server")
		}
		t.serverWords(d, d.words[min(3, len(d.words)):])
		t.Target, err = readTarget(d.word(2))
		return err
	})
	if !slices.ContainsFunc(lines, func(d directive) bool { return d.word(0) == "server" }) {
		t.refuse(serverOptions, "has no server line, so marathon-lb sent the tasks no traffic")
	}
	t.applyCheck()
}

// checkFamily is the word in the names of the check's templates.
func (t *translation) checkFamily() string {
	if t.http() && t.s.Monitors[0].Type != v1alpha1.MonitorTCP {
		return "HTTP"
	}
	return "TCP"
}

// serverLine reads the options on one line.
type serverLine struct {
	*translation
	at   directive
	rest []string
	// The words about TLS count only together.
	ssl                  bool
	verify, caFile, name string
}

func (t *translation) serverWords(d directive, words []string) {
	line := serverLine{translation: t, at: d}
	line.read(words)
	if err := line.applyTLS(); err != nil {
		t.refuseLine(d, err)
	}
}

func (l *serverLine) read(words []string) {
	for l.rest = words; len(l.rest) > 0; {
		word := l.next()
		err := l.option(word)
		switch {
		case err == nil:
		case guardOption.MatchString(word):
			l.refuseLine(l.at, fmt.Errorf("pacer has no setting for the option with %q in its name", guardOption.FindString(word)))
		case slices.Contains(tuningOptions, word), !errors.Is(err, errNoSetting):
			l.warn(l.at.template, fmt.Sprintf("%s is applied without %s: %v", l.at.describe(), word, err))
		default:
			l.warn(l.at.template, l.at.describe()+" is applied without an option for which pacer has no setting")
		}
	}
}

func (l *serverLine) next() (word string) {
	if len(l.rest) > 0 {
		word, l.rest = l.rest[0], l.rest[1:]
	}
	return word
}

func (l *serverLine) option(word string) (err error) {
	switch word {
	case "{healthCheckOptions}":
		l.checkOptions()
	case "{cookieOptions}":
		l.check.on = l.check.on || (l.s.Stickiness != nil && len(l.s.Monitors) > 0)
	case "check":
		l.check.on = true
	case "check-ssl":
		l.check.tls = true
	case "check-send-proxy":
		l.check.proxied = l.at
	case "inter":
		l.check.interval, err = l.seconds(l.next())
	case "rise":
		l.check.rise, err = l.number(10000)
	case "fall":
		l.check.fall, err = l.number(10000)
	case "port":
		err = l.checkPort()
	case "maxconn":
		l.s.HAProxy.MemberConnectionLimit, err = l.number(1 << 30)
	case "send-proxy":
		l.s.HAProxy.SendProxy = v1alpha1.ProxyV1
	case "send-proxy-v2":
		l.s.HAProxy.SendProxy = v1alpha1.ProxyV2
	case "weight":
		if l.next() == "0" {
			l.refuseLine(l.at, errors.New("a weight of 0 sends the tasks no traffic"))
		}
	default:
		return l.otherOption(word)
	}
	return err
}

func (l *serverLine) otherOption(word string) (err error) {
	arguments, idle := idleOptions[word]
	switch {
	case idle:
		l.rest = l.rest[min(arguments, len(l.rest)):]
	case word == "ssl":
		l.ssl = true
	case word == "verify":
		l.verify = l.next()
	case word == "ca-file":
		l.caFile = l.next()
	case word == "verifyhost":
		return l.serverName(l.next())
	case word == "sni":
		if match := fixedSNI.FindStringSubmatch(l.next()); match != nil {
			return l.serverName(match[1])
		}
		l.refuseLine(l.at, errors.New("pacer can only send a fixed name by SNI, as in sni str(NAME)"))
	case slices.Contains(tuningOptions, word):
		l.next()
		return errNoSetting
	default:
		return errNoSetting
	}
	return nil
}

func (l *serverLine) serverName(word string) error {
	name, err := l.fill(word)
	if err != nil || name == "" || (l.name != "" && l.name != name) {
		l.refuseLine(l.at, errors.New("sni and verifyhost must give one fixed name"))
	}
	l.name = name
	return nil
}

// checkOptions reads the template that marathon-lb put in place of {healthCheckOptions}.
func (l *serverLine) checkOptions() {
	if len(l.s.Monitors) == 0 {
		return
	}
	name := "BACKEND_SERVER_" + l.checkFamily() + "_HEALTHCHECK_OPTIONS"
	if l.translation.read[name] { // It may name itself.
		return
	}
	lines, changed := l.lines(name)
	if !changed {
		l.check.on = true
		return
	}
	at, rest := l.at, l.rest
	l.each(lines, func(d directive) error {
		if d.line != lines[0].line && d.word(0) != "check" { // Only the first line continues the server's.
			return l.backendLine(d)
		}
		l.at = d
		l.read(d.words)
		return nil
	})
	l.at, l.rest = at, rest
}

func (l *serverLine) checkPort() (err error) {
	if len(l.rest) > 0 && (l.rest[0] == "{healthCheckPort}" || l.rest[0] == "{port}") {
		l.next()
		return nil
	}
	l.check.port, err = l.number(65535)
	return err
}

func (l *serverLine) number(most uint64) (int32, error) {
	text, err := l.fill(l.next())
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil || number > most {
		return 0, fmt.Errorf("it is not a whole number up to %d", most)
	}
	return int32(number), nil
}

func (l *serverLine) applyTLS() error {
	tls := v1alpha1.MemberTLS{ServerName: l.name, InsecureSkipVerify: l.verify == "none"}
	if !tls.InsecureSkipVerify {
		tls.CAFile = l.caFile
	}
	switch {
	case l.ssl:
		return l.set(func(o *v1alpha1.HAProxyOptions) { o.MemberTLS = &tls })
	case l.s.HAProxy.MemberTLS != nil && (l.caFile != "" || l.verify == "required" || l.name != ""):
		return errors.New("ssl, verify, ca-file and sni must be on one line")
	}
	return nil
}
