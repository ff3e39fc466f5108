package settings

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// legacyVariables has every long flag of marathon-bigip-ctlr, with its variables.
var legacyVariables = map[string][]string{
	"marathon":                      {"MARATHON_URL"},
	"hostname":                      {"F5_CC_BIGIP_HOSTNAME"},
	"username":                      {"F5_CC_BIGIP_USERNAME"},
	"password":                      {"F5_CC_BIGIP_PASSWORD"},
	"partition":                     {"F5_CC_PARTITIONS"},
	"health-check":                  {"F5_CC_USE_HEALTHCHECK"},
	"vs-snat-pool-name":             {"F5_CC_VS_SNAT_POOL_NAME", "F5_CC_F5_VS_SNAT_POOL_NAME"}, // Its manual printed the second.
	"sse-timeout":                   {"F5_CC_SSE_TIMEOUT"},
	"verify-interval":               {"F5_CC_VERIFY_INTERVAL"},
	"marathon-ca-cert":              {"F5_CC_MARATHON_CA_CERT"},
	"marathon-auth-credential-file": {"F5_CC_MARATHON_AUTH"},
	"dcos-auth-credentials":         {"F5_CC_DCOS_AUTH_CREDENTIALS"},
	"dcos-auth-token":               {"F5_CC_DCOS_AUTH_TOKEN"},
	"log-level":                     {"F5_CC_LOG_LEVEL"},
	"log-format":                    {"F5_CC_LOG_FORMAT"},
	"version":                       nil,
	"longhelp":                      nil,
	"help":                          nil,
}

// Normalize rewrites the forms that Python's argparse allowed into ones that pflag reads:
// shortened long flags, and several URLs after one --marathon.
func Normalize(flags *pflag.FlagSet, args []string) ([]string, error) {
	var out []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		var flag *pflag.Flag
		var hasValue bool
		switch {
		case arg == "--":
			return append(out, args[i:]...), nil
		case strings.HasPrefix(arg, "--"):
			written, _, found := strings.Cut(arg[2:], "=")
			name, err := expand(flags, written)
			if err != nil {
				return nil, err
			}
			arg = "--" + name + arg[2+len(written):]
			flag, hasValue = flags.Lookup(name), found
		case strings.HasPrefix(arg, "-"):
			flag, hasValue = lastShorthand(flags, arg[1:])
		}
		out = append(out, arg)
		if flag == nil || flag.NoOptDefVal != "" {
			continue
		}
		if !hasValue && i+1 < len(args) {
			i++
			out = append(out, args[i])
		}
		for flag.Name == "marathon" && i+1 < len(args) && strings.Contains(args[i+1], "://") && !strings.HasPrefix(args[i+1], "-") {
			i++
			out = append(out, "--marathon="+args[i])
		}
	}
	return out, nil
}

// expand completes a prefix against the old flags alone, so a new flag never breaks an old command line.
func expand(flags *pflag.FlagSet, name string) (string, error) {
	if name == "" || flags.Lookup(name) != nil {
		return name, nil
	}
	var matches []string
	flags.VisitAll(func(f *pflag.Flag) {
		if _, old := legacyVariables[f.Name]; old && strings.HasPrefix(f.Name, name) {
			matches = append(matches, f.Name)
		}
	})
	_, whole := legacyVariables[name]
	switch {
	case len(matches) == 0 || whole:
		return name, nil
	case len(matches) > 1:
		return "", fmt.Errorf("--%s is ambiguous: it could be --%s", name, strings.Join(matches, " or --"))
	}
	return matches[0], nil
}

// lastShorthand finds the flag that takes a value in a cluster such as "Hm" or "t30".
func lastShorthand(flags *pflag.FlagSet, cluster string) (flag *pflag.Flag, hasValue bool) {
	for i := range len(cluster) {
		flag = flags.ShorthandLookup(cluster[i : i+1])
		if flag == nil || flag.NoOptDefVal == "" {
			return flag, i+1 < len(cluster)
		}
	}
	return flag, false
}
