package routing

import (
	"slices"
	"strconv"
	"strings"
)

// Terms are what a service asks of the listener itself. Profiles and the like are given by their paths.
type Terms struct {
	// Certificate is the service's client SSL profile. Services may differ in which they have, but not in having one.
	Certificate string
	// ForwardedFor is given to all if one asks for it.
	ForwardedFor bool
	// VLANs and Profiles are sorted.
	VLANs, Profiles, IRules []string

	TCPProfile, HTTPProfile, ServerTLS string
	Persistence, SNATPool              string
	Limit                              int64
}

// term is one of the terms that services must agree on.
type term struct {
	noun string
	// forRedirects says that it matters even to a service that the listener only redirects to.
	forRedirects bool
	value        func(*Terms) string
}

var agreed = []term{
	{"TLS", true, func(t *Terms) string { return onOrNone(t.Certificate != "") }},
	{"VLANs", true, func(t *Terms) string { return strings.Join(t.VLANs, " ") }},
	{"iRules", false, func(t *Terms) string { return strings.Join(t.IRules, " ") }},
	{"persistence", false, func(t *Terms) string { return t.Persistence }},
	{"connection limit", false, func(t *Terms) string { return strings.TrimPrefix(strconv.FormatInt(t.Limit, 10), "0") }},
	{"SNAT pool", false, func(t *Terms) string { return t.SNATPool }},
	{"server SSL profile", false, func(t *Terms) string { return t.ServerTLS }},
	{"TCP profile", false, func(t *Terms) string { return t.TCPProfile }},
	{"HTTP profile", false, func(t *Terms) string { return t.HTTPProfile }},
	{"profiles", false, func(t *Terms) string { return strings.Join(t.Profiles, " ") }},
}

// Difference is a term with two values. An empty value is none.
type Difference struct{ Term, First, Second string }

// Differences lists what changes from one set of terms to another.
func Differences(first, second Terms) (found []Difference) {
	note := func(noun, a, b string) {
		if a != b {
			found = append(found, Difference{noun, a, b})
		}
	}
	note("client SSL profile", first.Certificate, second.Certificate)
	note("X-Forwarded-For", onOrNone(first.ForwardedFor), onOrNone(second.ForwardedFor))
	for _, term := range agreed[1:] {
		note(term.noun, term.value(&first), term.value(&second))
	}
	return found
}

// Disagreement returns the first term that keeps two open entries from sharing a listener, or nil.
func Disagreement(first, second Entry) *Difference {
	a, b := first.Terms, second.Terms
	if a.Certificate != "" && b.Certificate != "" {
		b.Certificate = a.Certificate
	}
	if a.equal(b) { // As nearly always.
		return nil
	}
	for _, term := range agreed {
		matters := term.forRedirects || (first.Redirect == 0 && second.Redirect == 0)
		if x, y := term.value(&first.Terms), term.value(&second.Terms); matters && x != y {
			return &Difference{term.noun, x, y}
		}
	}
	return nil
}

func (t Terms) equal(other Terms) bool {
	return t.Certificate == other.Certificate && t.ForwardedFor == other.ForwardedFor && t.Limit == other.Limit &&
		t.TCPProfile == other.TCPProfile && t.HTTPProfile == other.HTTPProfile && t.ServerTLS == other.ServerTLS &&
		t.Persistence == other.Persistence && t.SNATPool == other.SNATPool &&
		slices.Equal(t.VLANs, other.VLANs) && slices.Equal(t.Profiles, other.Profiles) && slices.Equal(t.IRules, other.IRules)
}

func onOrNone(on bool) string {
	if on {
		return "on"
	}
	return ""
}
