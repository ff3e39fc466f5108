package labels

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pacer-lb/pacer/sources/marathon"
)

// The prefixes of the labels that are meant for pacer.
const (
	prefixF5      = "F5"
	prefixHAProxy = "HAPROXY"
	prefixPacer   = "PACER"
)

// noPort is the port of a label whose name has no index.
const noPort = -1

var (
	rightIndex = regexp.MustCompile(`^([A-Z5]+)_(0|[1-9][0-9]{0,5})_`)
	// anyIndex is matched against a skeleton, and skips the 5 of F5.
	anyIndex = regexp.MustCompile(`^..[^0-9]{0,7}([0-9]{1,6})`)
)

// vocabulary holds every label whose name is right, by prefix.
var vocabulary = sync.OnceValue(func() map[string][]label {
	byPrefix := map[string][]label{}
	for _, l := range slices.Concat(catalog, marathonLBLabels(), passiveLabels) {
		byPrefix[l.prefix()] = append(byPrefix[l.prefix()], l)
	}
	return byPrefix
})

// spelling is what a label's name says, or was meant to.
type spelling struct {
	// prefix is empty for a label that is not meant for pacer.
	prefix string
	port   int
	// meant is empty if no known label is near.
	meant label
	exact bool
}

func (l label) prefix() string {
	prefix, _, _ := strings.Cut(string(l), "_")
	return prefix
}

func (l label) perPort() bool { return strings.Contains(string(l), "_n_") }

// nearMiss reports whether the name is a misspelling of a label that has an effect.
func (s spelling) nearMiss() bool {
	return s.meant != "" && !s.exact && !slices.Contains(passiveLabels, s.meant)
}

// concerns reports whether the label is for this port. One with no index may be for any.
func (s spelling) concerns(port int) bool { return s.port == noPort || s.port == port }

func spell(name string) spelling {
	if s, ok := spellExactly(name); ok {
		return s
	}
	written := skeleton(name)
	s := spelling{port: noPort}
	if index := anyIndex.FindStringSubmatch(written); index != nil {
		s.port, _ = strconv.Atoi(index[1]) // Six digits fit.
	}
	words := strings.FieldsFunc(strings.ToUpper(name), isSeparator)
	for _, prefix := range []string{prefixF5, prefixHAProxy, prefixPacer} {
		if len(words) == 0 || (!strings.HasPrefix(written, prefix) && slips(words[0], prefix) > 1) {
			continue
		}
		meant := nearest(written, max(s.port, 0), vocabulary()[prefix])
		if meant != "" || words[0] == prefix {
			s.prefix, s.meant = prefix, meant
		}
	}
	if s.meant != "" && !s.meant.perPort() {
		s.port = noPort
	}
	return s
}

func spellExactly(name string) (spelling, bool) {
	s := spelling{prefix: label(name).prefix(), port: noPort, exact: true}
	generic := name
	if index := rightIndex.FindStringSubmatch(name); index != nil {
		s.port, _ = strconv.Atoi(index[2]) // Six digits fit.
		generic = index[1] + "_n_" + name[len(index[0]):]
	}
	for _, l := range vocabulary()[s.prefix] {
		stem, keyed := strings.CutSuffix(string(l), "key")
		matches := generic == stem || (keyed && strings.HasPrefix(generic, stem))
		if matches && l.perPort() == (s.port != noPort) {
			s.meant = l
			return s, true
		}
	}
	return spelling{}, false
}

// nearest returns the label that is the fewest slips away, unless that is too many.
func nearest(written string, port int, labels []label) (meant label) {
	fewest := maxNameLength
	for _, l := range labels {
		stem, keyed := strings.CutSuffix(l.at(port), "key")
		right := skeleton(stem)
		count := slips(written, right)
		if keyed {
			count = slipsAtStart(written, right)
		}
		// A word that is written out, as in BIND_ADDRESS, is near enough.
		writtenOut := l == labelBindAddr || l == labelHABindAddr
		if writtenOut && slips(written, right+"ESS") <= 1 {
			count = 1
		}
		if count < fewest && count <= l.tolerance() {
			meant, fewest = l, count
		}
	}
	return meant
}

// tolerance is how many slips a near miss may have. In a short word, two make another word.
func (l label) tolerance() int {
	word := strings.TrimPrefix(strings.TrimPrefix(string(l), l.prefix()+"_"), "n_")
	switch {
	case len(word) <= 4:
		return 1
	case len(word) <= 10:
		return 2
	}
	return 3
}

func isSeparator(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }

// skeleton drops what people get wrong without changing a word: letter case, separators, braces and invisible characters.
func skeleton(name string) string {
	return strings.Map(func(c rune) rune {
		if isSeparator(c) {
			return -1
		}
		return unicode.ToUpper(c)
	}, name)
}

// slips counts, up to one more than any label tolerates, the characters that are added, dropped
// or changed. Two neighbours that changed places count as one.
func slips(written, right string) int {
	const tooMany = 4
	if extra := utf8.RuneCountInString(written) - len(right); max(extra, -extra) >= tooMany {
		return tooMany
	}
	return slipsUpTo(tooMany, []rune(written), []rune(right))
}

func slipsUpTo(limit int, a, b []rune) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if limit <= 1 || len(a) == 0 || len(b) == 0 {
		return min(limit, max(len(a), len(b)))
	}
	rest := slipsUpTo(limit-1, a[1:], b[1:])
	rest = slipsUpTo(rest, a[1:], b)
	rest = slipsUpTo(rest, a, b[1:])
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = slipsUpTo(rest, a[2:], b[2:])
	}
	return 1 + rest
}

// slipsAtStart is slips for a name that goes on with a key of the user's choice.
func slipsAtStart(written, right string) int {
	count := slips(written, right)
	for end := len(right) - 2; end <= min(len(right)+2, len(written)); end++ {
		count = min(count, slips(written[:end], right))
	}
	return count
}

// stray is a label that is meant for pacer, but whose name pacer does not know.
type stray struct {
	name string
	spelling
}

// intended returns the value of a label, or else of a near miss of it. It is for the labels that
// say which services an app has: a slip in one must make those invalid, and not take them away.
func intended(app *marathon.App, l label, port int) (value string, ok bool) {
	if value, ok = app.Labels[l.at(port)]; ok {
		return value, true
	}
	if name, found := nearMissOf(app, l, port); found {
		return app.Labels[name], true
	}
	return "", false
}

// nearMissOf returns the first of an app's labels that is a near miss of one label.
func nearMissOf(app *marathon.App, l label, port int) (first string, found bool) {
	right := skeleton(l.at(port))
	for name := range app.Labels {
		if (found && name > first) || slips(skeleton(name), right) > l.tolerance() {
			continue
		}
		if s := spell(name); s.nearMiss() && s.meant == l && s.concerns(port) {
			first, found = name, true
		}
	}
	return first, found
}
