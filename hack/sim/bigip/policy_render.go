package bigipsim

import (
	"slices"
	"strings"
)

const rulesStem = "tm:ltm:policy:rules"

// shownRules puts a policy's rules in the order of a read, which need not be the order that they run in.
func (w *writer) shownRules(policy *object) []policyRule {
	if w.quirks.PolicyKeepsOrder {
		return policy.rules
	}
	return slices.SortedFunc(slices.Values(policy.rules), func(a, b policyRule) int { return strings.Compare(a.name, b.name) })
}

// part begins an item that has no partition of its own.
func (w *writer) part(kind, name, location string, policy *object) {
	w.open('{')
	w.text("kind", kind)
	w.text("name", name)
	w.text("fullPath", name)
	if !w.settings {
		w.number("generation", policy.generation)
	}
	w.text("selfLink", w.d.url(location))
}

func (w *writer) rule(policy *object, rule *policyRule) {
	location := policy.location() + "/rules/" + escapePath(rule.name)
	w.part(rulesStem+":rulesstate", rule.name, location, policy)
	w.text("description", rule.description)
	w.number("ordinal", int64(rule.ordinal))
	w.clauses(policy, location, &actionGrammar, rule.actions)
	if len(rule.conditions) > 0 || w.quirks.EmptyItems {
		w.clauses(policy, location, &conditionGrammar, rule.conditions)
	}
	w.close('}')
}

func (w *writer) clauses(policy *object, rule string, g *grammar, clauses []clause) {
	if !w.quirks.PolicyKeepsOrder {
		clauses = slices.SortedFunc(slices.Values(clauses), func(a, b clause) int { return strings.Compare(a.name, b.name) })
	}
	w.subcollection(rule, g.what, len(clauses), func(i int) {
		c := &clauses[i]
		w.part(rulesStem+":"+g.what+":"+g.what+"state", c.name, rule+"/"+g.what+"/"+c.name, policy)
		for _, flag := range c.flags {
			if !w.quirks.DefaultFlagsLeftOut || flag != "equals" && flag != "select" && flag != "caseInsensitive" {
				w.raw(flag, []byte("true"))
			}
		}
		for _, name := range g.numbers {
			w.number(name, int64(c.numbers[name]))
		}
		for _, name := range g.texts {
			w.text(name, c.texts[name])
		}
		if pool := c.texts["pool"]; pool != "" {
			w.raw("poolReference", encode(w.d.linkTo(poolKind.key(pool))))
		}
		if values := slices.Clone(c.values); len(values) > 0 {
			if !w.quirks.PolicyKeepsOrder {
				slices.SortFunc(values, func(a, b string) int { return strings.Compare(b, a) })
			}
			w.raw("values", encode(values))
		}
		w.close('}')
	})
}
