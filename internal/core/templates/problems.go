package templates

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Problem is something in a template that is not carried out. It quotes no values, as they may be passwords.
type Problem struct {
	Template string
	// Site says that the template is the site's, not the app's.
	Site bool
	// Message follows the template's name in a sentence.
	Message string
	// Guard says that serving without it may let in more than the template would.
	Guard bool
}

const maxProblems = 20

var errNoSetting = errors.New("pacer has no setting for it")

// tuning is an error about something that is known to limit neither access nor encryption.
type tuning struct{ error }

var (
	// tuningLine matches the directives that are known to limit neither access nor encryption.
	tuningLine = regexp.MustCompile(`^(acl|backend|backlog|balance|capture|compression|cookie|description|errorfile|errorloc(30[23])?` +
		`|fullconn|hash-type|http-check|http-reuse|log|log-format|log-tag|maxconn|mode|no (option|log)|option|retries|retry-on` +
		`|stick|stick-table|tcp-check|timeout|unique-id-format|unique-id-header|http-(request|response) (capture|set-log-level)` +
		`|http-request (set|add)-header (?i:X-Forwarded-(Port|Proto)))( |$)`)
	// guardWord finds what plainly keeps clients out, in a template that is not used.
	guardWord = regexp.MustCompile(`\b(deny|reject|block|tarpit|silent-drop|req(i)?deny|auth|http_auth|src|hdr_ip|verify)\b`)
	// keyword matches the beginnings of lines that are safe to quote.
	keyword = regexp.MustCompile(`^((http|tcp)-(request|response|check) [a-z-]+|(no )?option [a-z-]+|timeout [a-z-]+|acl|backend|balance` +
		`|bind|block|check|compression|cookie|default-server|default_backend|errorfile|frontend|listen|log|maxconn|mode|redirect|retries` +
		`|(req|rsp)i?(add|del|deny|rep)|server|stats|stick|stick-table|use_backend|use-server|user|userlist)\b`)
)

func (d directive) onlyTunes() bool { return tuningLine.MatchString(d.key()) }

// OnlyTunes reports whether a piece of configuration is known to limit neither access nor encryption.
func OnlyTunes(text string) bool {
	return len(text) <= MaxBytes && !slices.ContainsFunc(parse("", text), func(d directive) bool { return !d.onlyTunes() })
}

// describe names the line, and its directive if that is one of HAProxy's.
func (d directive) describe() string {
	name := keyword.FindString(d.key())
	switch {
	case d.line == 0:
		return "by default"
	case name == "" || len(name) > 40:
		return fmt.Sprintf("line %d", d.line)
	}
	return fmt.Sprintf("line %d (%s)", d.line, name)
}

func (t *translation) report(name, message string, guard bool) {
	_, labelled := t.Labels[name]
	p := Problem{Template: name, Site: !labelled, Message: message, Guard: guard}
	firstGuard := guard && !slices.ContainsFunc(t.Problems, func(other Problem) bool { return other.Guard })
	if firstGuard || (len(t.Problems) < maxProblems && !slices.Contains(t.Problems, p)) {
		t.Problems = append(t.Problems, p)
	}
}

func (t *translation) warn(name, message string) { t.report(name, message, false) }

func (t *translation) refuse(name, message string) { t.report(name, message, true) }

func (t *translation) reportLine(d directive, err error) {
	if _, harmless := errors.AsType[tuning](err); harmless || d.onlyTunes() {
		t.warn(d.template, fmt.Sprintf("%s is not applied: %v", d.describe(), err))
	} else {
		t.refuseLine(d, err)
	}
}

func (t *translation) refuseLine(d directive, err error) {
	t.refuse(d.template, fmt.Sprintf("%s cannot be translated: %v", d.describe(), err))
}

// keep is for a template that leaves out a guard which a plain label asks for.
func (t *translation) keep(name, guard, label string) {
	t.warn(name, fmt.Sprintf("leaves out %s, which pacer keeps; to do without it, remove the label %s", guard, label))
}

// reportUnread is for the labels that marathon-lb would not have used for this service.
func (t *translation) reportUnread() {
	for _, name := range slices.Sorted(maps.Keys(t.Labels)) {
		if t.read[name] {
			continue
		}
		lines, changed := t.lines(name)
		why := "marathon-lb does not use this template for a port with this mode, check, and set of plain labels"
		if !IsName(name) {
			why = "marathon-lb takes this template only from its environment and its templates folder"
		}
		i := slices.IndexFunc(lines, func(d directive) bool { return !d.isDefault() && guardWord.MatchString(d.text) })
		if i >= 0 {
			t.refuseLine(lines[i], errors.New(why))
		} else if changed {
			t.warn(name, "has no effect: "+why)
		}
	}
}
