package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// lbFlag is one of marathon-lb's flags.
type lbFlag struct {
	name, short string
	takesValue  bool
	// becomes lists pacer's flags for it. One that is only an internal of marathon-lb has none.
	becomes []string
}

func lbSame(name, short string, takesValue bool) lbFlag {
	return lbFlag{name: name, short: short, takesValue: takesValue, becomes: []string{"--" + name}}
}

var lbFlags = []lbFlag{
	lbSame("marathon", "m", true),
	lbSame("health-check", "H", false),
	lbSame("marathon-auth-credential-file", "", true),
	lbSame("auth-credentials", "", true),
	lbSame("dcos-auth-credentials", "", true),
	lbSame("marathon-ca-cert", "", true),
	lbSame("log-level", "", true),
	lbSame("log-format", "", true),
	lbSame("haproxy-config", "", true),
	lbSame("min-serv-port-ip-per-task", "", true),
	lbSame("max-serv-port-ip-per-task", "", true),
	{name: "help", short: "h", becomes: []string{"--help"}},
	{name: "longhelp", becomes: []string{"--help"}},
	{name: "group", takesValue: true, becomes: []string{"--haproxy-group"}},
	{name: "strict-mode", becomes: []string{"--haproxy-strict-mode"}},
	{name: "ssl-certs", takesValue: true, becomes: []string{"--haproxy-certificate"}},
	{name: "dont-bind-http-https", becomes: []string{"--haproxy-http-address=0", "--haproxy-https-address=0"}},
	{name: "group-https-by-vhost", becomes: []string{"--haproxy-certificates-by-host"}},
	{name: "sse", short: "s"},
	{name: "dry", short: "d"},
	{name: "command", short: "c", takesValue: true},
	{name: "haproxy-map"},
	{name: "skip-validation"},
	{name: "skip-config-cleanup"},
	{name: "max-reload-retries", takesValue: true},
	{name: "reload-interval", takesValue: true},
	{name: "max-backoff", takesValue: true},
	{name: "archive-versions", takesValue: true},
	{name: "lru-cache-capacity", takesValue: true},
	{name: "syslog-socket", takesValue: true},
}

var errReloadCommand = errors.New("--command is not run, as pacer reloads HAProxy through its master socket: leave it out to have " +
	"pacer run HAProxy, or give --haproxy-master-socket and --haproxy-config for an HAProxy that something else runs")

func lbFlagWhere(match func(lbFlag) bool) *lbFlag {
	if i := slices.IndexFunc(lbFlags, match); i >= 0 {
		return &lbFlags[i]
	}
	return nil
}

func lbFlagNamed(name string) *lbFlag {
	return lbFlagWhere(func(f lbFlag) bool { return f.name == name })
}

// FromMarathonLB rewrites a command line of marathon-lb into pacer's flags, and returns any other as it is.
// args follow the command's name, and may have pacer's own flags among them.
func FromMarathonLB(flags *pflag.FlagSet, args []string) ([]string, error) {
	if flags.Lookup(flagMarathonLB) == nil {
		return args, nil
	}
	t := &translation{flags: flags, rest: args}
	if len(args) > 0 && (Mode(args[0]) == ModeSSE || Mode(args[0]) == ModePoll) {
		t.word = Mode(t.next())
	} else if theirs, err := isMarathonLB(flags, args); !theirs {
		return args, err
	}
	for len(t.rest) > 0 {
		if err := t.step(); err != nil {
			return nil, err
		}
	}
	return append([]string{"--" + flagMarathonLB + "=" + string(t.mode())}, t.out...), nil
}

// isMarathonLB goes by --group, which marathon-lb requires, and by --sse. Its other flags alone are a mistake.
func isMarathonLB(flags *pflag.FlagSet, args []string) (bool, error) {
	var mistake error
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(strings.TrimPrefix(args[i], "--"), "=")
		own, theirs := flags.Lookup(name), lbFlagNamed(name)
		switch {
		case !strings.HasPrefix(args[i], "-"):
			if i == 0 || !strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i], "://") {
				return false, nil // The name of a command.
			}
		case name == "group" || name == flagMarathonLB || args[i] == "-s":
			return true, nil
		case name == "sse":
			// With a time it is marathon-bigip-ctlr's --sse-timeout, shortened.
			if !hasValue && !startsWithDuration(args[i+1:]) {
				return true, nil
			}
		case own != nil && own.NoOptDefVal == "" && !hasValue:
			i++
		case own == nil && theirs != nil && mistake == nil:
			mistake = fmt.Errorf("--%s is a flag of marathon-lb: begin the command line with sse or poll, or give --group", name)
		}
	}
	return false, mistake
}

func startsWithDuration(args []string) bool {
	if len(args) == 0 {
		return false
	}
	_, err := parseDuration(args[0], 0)
	return err == nil
}

// translation reads a command line as Python's argparse would.
type translation struct {
	flags     *pflag.FlagSet
	rest, out []string
	// word is the container's mode, if the line began with one.
	word     Mode
	sse, dry bool
}

func (t *translation) mode() Mode {
	switch {
	case t.dry:
		return ModeDry
	case t.sse && t.word != "":
		return ModeSSE
	case t.sse:
		return ModeFollow
	}
	return cmp.Or(t.word, ModeOnce)
}

func (t *translation) next() string {
	arg := t.rest[0]
	t.rest = t.rest[1:]
	return arg
}

func (t *translation) step() error {
	switch arg := t.next(); {
	case strings.HasPrefix(arg, "--") && arg != "--":
		return t.long(arg)
	case strings.HasPrefix(arg, "-") && len(arg) > 1:
		return t.shorts(arg[1:])
	default:
		t.out = append(t.out, arg)
		return nil
	}
}

func (t *translation) long(arg string) error {
	name, value, hasValue := strings.Cut(arg[2:], "=")
	if flag := lbFlagNamed(name); flag != nil {
		return t.translate(flag, value, hasValue)
	}
	if own := t.flags.Lookup(name); own != nil {
		t.keep(arg, own.NoOptDefVal == "" && !hasValue)
		return nil
	}
	var matches []string
	for _, flag := range lbFlags {
		if strings.HasPrefix(flag.name, name) {
			matches = append(matches, flag.name)
		}
	}
	switch len(matches) {
	case 0:
		return fmt.Errorf("unknown flag: --%s", name)
	case 1:
		return t.translate(lbFlagNamed(matches[0]), value, hasValue)
	}
	return fmt.Errorf("--%s is ambiguous: it could be --%s", name, strings.Join(matches, " or --"))
}

// shorts reads a cluster such as "sH" or "mURL".
func (t *translation) shorts(cluster string) error {
	for i := range len(cluster) {
		letter, tail := cluster[i:i+1], cluster[i+1:]
		flag := lbFlagWhere(func(f lbFlag) bool { return f.short == letter })
		if flag == nil {
			own, hasValue := lastShorthand(t.flags, cluster[i:])
			t.keep("-"+cluster[i:], own != nil && own.NoOptDefVal == "" && !hasValue)
			return nil
		}
		if flag.takesValue || strings.HasPrefix(tail, "=") {
			return t.translate(flag, strings.TrimPrefix(tail, "="), tail != "")
		}
		if err := t.translate(flag, "", false); err != nil {
			return err
		}
	}
	return nil
}

// keep passes one of pacer's own flags on.
func (t *translation) keep(arg string, valueFollows bool) {
	t.out = append(t.out, arg)
	if valueFollows && len(t.rest) > 0 {
		t.out = append(t.out, t.next())
	}
}

func (t *translation) translate(flag *lbFlag, value string, hasValue bool) error {
	if flag.takesValue && !hasValue {
		if len(t.rest) == 0 || strings.HasPrefix(t.rest[0], "--") {
			return fmt.Errorf("--%s needs a value", flag.name)
		}
		value, hasValue = t.next(), true
	}
	if hasValue && !flag.takesValue && len(flag.becomes) != 1 {
		return fmt.Errorf("--%s takes no value", flag.name)
	}
	values := []string{value}
	switch flag.name {
	case "sse":
		t.sse = true
	case "dry":
		t.dry = true
	case "command":
		return errReloadCommand
	case "ssl-certs":
		values = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
	}
	for _, own := range flag.becomes {
		if !hasValue {
			t.out = append(t.out, own)
			continue
		}
		for _, value := range values {
			t.out = append(t.out, own+"="+value)
		}
	}
	return nil
}
