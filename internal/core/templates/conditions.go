package templates

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// subject is what a test looks at.
type subject int

const (
	unknown subject = iota
	overTLS
	forwardedProto
	source
	forwardedSource
	host
	path
	login
)

// test is one ACL with one pattern.
type test struct {
	subject subject
	// match is HAProxy's name for the way to compare: str, beg, end, reg and so on.
	match, pattern string
	ignoreCase     bool
}

// condition holds if any of its tests does.
type condition []test

// factor is one word of a rule's if or unless.
type factor struct {
	condition
	negated bool
}

// maxTests keeps a hostile template from taking long.
const maxTests = 1024

var (
	errCondition = errors.New("pacer has no setting for its condition")

	// fetch splits the likes of hdr_end(host).
	fetch    = regexp.MustCompile(`^(?:req\.)?([a-z_]+?)(?:_(beg|end|reg|dom))?(?:\((.*)\))?$`)
	subjects = map[string]subject{
		"ssl_fc": overTLS, "hdr x-forwarded-proto": forwardedProto, "src": source, "hdr host": host, "ssl_fc_sni": host, "path": path,
		"hdr_ip x-forwarded-for": forwardedSource, "hdr_ip x-forwarded-for,-1": forwardedSource, "http_auth user_{backend}": login,
	}
)

// readACL never fails: a test that it does not know is unknown, which fails the rule that uses it.
func readACL(words []string) condition {
	parts := fetch.FindStringSubmatch(strings.ToLower(directive{words: words}.word(0)))
	if parts == nil {
		return condition{{}}
	}
	one := test{subject: subjects[strings.TrimSpace(parts[1]+" "+parts[3])], match: parts[2]}
	rest := words[1:]
	for len(rest) > 0 && strings.HasPrefix(rest[0], "-") {
		flag := rest[0]
		rest = rest[1:]
		switch {
		case flag == "-i":
			one.ignoreCase = true
		case flag == "-m" && len(rest) > 0:
			one.match, rest = rest[0], rest[1:]
		case flag != "--":
			return condition{{}}
		}
	}
	if one.match == "" || (one.match == "ip" && (one.subject == source || one.subject == forwardedSource)) {
		one.match = "str"
	}
	if len(rest) == 0 {
		return condition{one}
	}
	tests := make(condition, len(rest))
	for i, pattern := range rest {
		tests[i] = one
		tests[i].pattern = pattern
	}
	return tests
}

// defineACL adds to the name's tests, as HAProxy does.
func (t *translation) defineACL(d directive) error {
	name := d.word(1)
	tests := condition{{}}
	if d.err == nil && len(d.words) > 2 && len(t.acls[name]) < maxTests {
		tests = readACL(d.words[2:])
	}
	t.acls[name] = append(t.acls[name], tests...)
	return nil
}

// clause is the end of a rule. It holds if every factor of any term does, or with unless if none does.
type clause struct {
	unless bool
	terms  [][]factor
}

// cutClause returns the words before any if or unless, and the clause. A rule without one has no terms.
func (t *translation) cutClause(words []string) ([]string, clause, error) {
	at := slices.IndexFunc(words, func(word string) bool { return word == "if" || word == "unless" })
	if at < 0 {
		return words, clause{}, nil
	}
	c := clause{unless: words[at] == "unless"}
	var term []factor
	negated, size := false, 0
	for rest := words[at+1:]; len(rest) > 0; rest = rest[1:] {
		word := strings.TrimLeft(rest[0], "!")
		negated = negated != ((len(rest[0])-len(word))%2 == 1)
		tests := t.acls[word]
		switch end := slices.Index(rest, closeBrace); {
		case word == "":
			continue
		case (word == "or" || word == "||") && len(term) > 0:
			c.terms, term = append(c.terms, term), nil
			continue
		case word == openBrace && end > 0:
			tests, rest = readACL(rest[1:end]), rest[end:]
		}
		size += len(tests)
		if len(tests) == 0 || size > maxTests || slices.ContainsFunc(tests, func(one test) bool { return one.subject == unknown }) {
			return nil, c, errCondition
		}
		term = append(term, factor{tests, negated})
		negated = false
	}
	if len(term) == 0 {
		return nil, c, errCondition
	}
	c.terms = append(c.terms, term)
	return words[:at], c, nil
}

// anyOf returns tests of which any one makes the clause hold. It returns nil for a clause of another shape.
func (c clause) anyOf() (tests condition) {
	if c.unless { // Unless !a !b is if a or b.
		if len(c.terms) != 1 || slices.ContainsFunc(c.terms[0], func(f factor) bool { return !f.negated }) {
			return nil
		}
		for _, f := range c.terms[0] {
			tests = append(tests, f.condition...)
		}
		return tests
	}
	for _, term := range c.terms {
		if len(term) != 1 || term[0].negated {
			return nil
		}
		tests = append(tests, term[0].condition...)
	}
	return tests
}

// exemptions returns tests of which any one keeps the clause from holding.
func (c clause) exemptions() condition { return clause{!c.unless, c.terms}.anyOf() }

// only reports whether there are tests, and all are about the subject.
func (c condition) only(s subject) bool {
	return len(c) > 0 && !slices.ContainsFunc(c, func(one test) bool { return one.subject != s })
}

func (one test) isTLS() bool { return one == test{subject: overTLS, match: "str"} }

func (one test) isProto(scheme string) bool {
	return one.subject == forwardedProto && one.match == "str" && strings.EqualFold(one.pattern, scheme)
}
