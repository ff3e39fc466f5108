package bigipsim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// clause is a condition or an action of a policy's rule.
type clause struct {
	name    string
	flags   []string // those that are true, sorted
	texts   map[string]string
	numbers map[string]int
	values  []string
}

func (c *clause) is(flag string) bool { return slices.Contains(c.flags, flag) }

// among returns the clause's flags that are in a list.
func (c *clause) among(list []string) []string {
	return slices.DeleteFunc(slices.Clone(c.flags), func(flag string) bool { return !slices.Contains(list, flag) })
}

func (c *clause) add(flags ...string) {
	c.flags = append(c.flags, flags...)
	slices.Sort(c.flags)
	c.flags = slices.Compact(c.flags)
}

// grammar is what one sort of clause may hold.
type grammar struct {
	what                  string
	subjects              map[string][]string // each operand with its selectors, or each target with its verbs
	flags, texts, numbers []string
}

var (
	comparisons = []string{"equals", "startsWith", "endsWith", "contains", "matches"}

	conditionGrammar = grammar{
		what: "conditions",
		subjects: map[string][]string{
			"httpHost": {"all", "host", "port"}, "httpUri": {"all", "host", "path", "pathSegment", "queryString"},
			"httpMethod": {"all"}, "httpHeader": {"all"}, "tcp": {"address"},
		},
		flags: slices.Concat(comparisons,
			[]string{"request", "not", "caseSensitive", "caseInsensitive", "normalized", "external", "present", "remote"}),
		texts:   []string{"tmName"},
		numbers: []string{"index"},
	}

	actionGrammar = grammar{
		what: "actions",
		subjects: map[string][]string{
			"forward": {"select", "reset"}, "httpReply": {"redirect"}, "shutdown": {"connection"},
			"httpHeader": {"insert", "replace", "remove"}, "serverSsl": {"enable", "disable"},
		},
		flags:   []string{"request"},
		texts:   []string{"pool", "location", "tmName", "value"},
		numbers: []string{"code", "expirySecs", "length", "offset", "port", "status", "timeout", "vlanId"},
	}
)

func (g *grammar) isFlag(name string) bool {
	return g.subjects[name] != nil || g.isDetail(name) || slices.Contains(g.flags, name)
}

func (g *grammar) isDetail(name string) bool {
	for _, details := range g.subjects {
		if slices.Contains(details, name) {
			return true
		}
	}
	return false
}

// parts splits a clause's flags into its operands or targets, and its selectors or verbs.
func (g *grammar) parts(c *clause) (subjects, details []string) {
	for _, flag := range c.flags {
		if g.subjects[flag] != nil {
			subjects = append(subjects, flag)
		} else if g.isDetail(flag) {
			details = append(details, flag)
		}
	}
	return subjects, details
}

// readClauses gives a rule's conditions or actions in the order of their names.
func (t *tx) readClauses(g *grammar, rule props) ([]clause, error) {
	items, _, err := subcollection(rule, g.what)
	if err != nil {
		return nil, err
	}
	var clauses []clause
	for _, item := range items {
		c := clause{name: item.text("name"), texts: map[string]string{}, numbers: map[string]int{}}
		if strings.Trim(c.name, "0123456789") != "" || slices.ContainsFunc(clauses, func(other clause) bool { return other.name == c.name }) {
			return nil, invalid("the %s of rule %q need distinct numbers for names", g.what, rule.text("name"))
		}
		for _, name := range slices.Sorted(maps.Keys(item)) {
			if err := t.readProperty(g, &c, name, item[name]); err != nil {
				return nil, err
			}
		}
		clauses = append(clauses, c)
	}
	slices.SortFunc(clauses, func(a, b clause) int { return cmp.Or(len(a.name)-len(b.name), strings.Compare(a.name, b.name)) })
	return clauses, nil
}

func (t *tx) readProperty(g *grammar, c *clause, name string, raw json.RawMessage) error {
	one := props{name: raw}
	var err error
	switch {
	case g.isFlag(name):
		var set bool
		if set, err = decode[bool](one, name); set {
			c.add(name)
		}
	case slices.Contains(g.texts, name):
		c.texts[name], err = decode[string](one, name)
	case slices.Contains(g.numbers, name):
		c.numbers[name], err = decode[int](one, name)
	case name == "values" && g == &conditionGrammar:
		c.values, err = decode[[]string](one, name)
	case !slices.Contains(identityFields, name) && !strings.HasSuffix(name, "Reference") && !t.quirks.IgnoreUnknownFields:
		err = invalid("%q unknown property", name)
	}
	return err
}

// checkCondition also adds the flags that the device does.
func checkCondition(c *clause) (problem string) {
	operands, selectors := conditionGrammar.parts(c)
	compared := c.among(comparisons)
	switch {
	case len(operands) != 1:
		return "a condition needs one operand"
	case len(selectors) > 1 || len(selectors) == 1 && !slices.Contains(conditionGrammar.subjects[operands[0]], selectors[0]):
		return "the selector does not suit the operand " + operands[0]
	case len(compared) > 1:
		return "a condition takes one comparison"
	case len(c.values) == 0 || slices.Contains(c.values, ""):
		return "a condition needs values"
	case c.is("caseSensitive") && c.is("caseInsensitive"):
		return "a condition cannot both heed and ignore case"
	case c.is("pathSegment") && c.numbers["index"] < 1:
		return "a path segment needs an index from 1"
	case c.is("httpHeader") && c.texts["tmName"] == "":
		return "a header needs a name"
	case c.is("tcp") != c.is("matches") || c.is("tcp") != c.is("address"):
		return "matches is the comparison of tcp address, and of nothing else"
	}
	for _, value := range c.values {
		if _, ok := parseNetwork(value); c.is("tcp") && !ok {
			return "invalid address " + value
		}
	}
	if len(compared) == 0 {
		c.add("equals")
	}
	if !c.is("caseSensitive") {
		c.add("caseInsensitive")
	}
	c.add("request", "external", "present", "remote")
	return ""
}

// parseNetwork reads address[%domain][/length].
func parseNetwork(s string) (netip.Prefix, bool) {
	host, length, hasLength := strings.Cut(s, "/")
	a, ok := parseAddress(host, 0)
	if !ok || !hasLength {
		return netip.PrefixFrom(a.ip, a.ip.BitLen()), ok
	}
	prefix, err := netip.ParsePrefix(a.ip.String() + "/" + length)
	return prefix, err == nil
}

// checkAction also adds the flags that the device does.
func checkAction(c *clause) (problem string) {
	if c.is("forward") && !c.is("reset") {
		c.add("select")
	}
	if c.is("shutdown") {
		c.add("connection")
	}
	targets, verbs := actionGrammar.parts(c)
	switch {
	case len(targets) != 1:
		return "missing or invalid target"
	case len(verbs) != 1 || !slices.Contains(actionGrammar.subjects[targets[0]], verbs[0]):
		return "missing or invalid action for the target " + targets[0]
	case c.is("select") != (c.texts["pool"] != ""):
		return "a pool goes with forward select, which needs one"
	case c.is("redirect") != (c.texts["location"] != ""):
		return "a location goes with redirect, which needs one"
	case c.is("httpHeader") && c.texts["tmName"] == "":
		return "a header needs a name"
	}
	c.add("request")
	return ""
}
