package labels

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The prefixes of the labels that are meant for pacer.
const (
	prefixF5      = "F5"
	prefixHAProxy = "HAPROXY"
	prefixPacer   = "PACER"
)

// tooManySlips is one more than any label tolerates.
const tooManySlips = 4

// noPort is the port of a label whose name has no index.
const noPort = -1

// anyIndex is matched against a skeleton, and skips the 5 of F5.
var anyIndex = regexp.MustCompile(`^..[^0-9]{0,7}([0-9]{1,6})`)

// entry is a label whose name is right, in the parts that names are compared with.
type entry struct {
	label
	// word is what follows the prefix and the index, up to any key. bare is its skeleton.
	word, bare     string
	indexed, keyed bool
}

// vocabulary holds every such label, by prefix.
var vocabulary = sync.OnceValue(func() map[string][]entry {
	byPrefix := map[string][]entry{}
	for _, l := range slices.Concat(catalog, marathonLBLabels(), passiveLabels) {
		e := entry{label: l, indexed: l.perPort()}
		e.word, e.keyed = strings.CutSuffix(l.word(), "key")
		e.bare = skeleton(e.word)
		byPrefix[l.prefix()] = append(byPrefix[l.prefix()], e)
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

func (l label) word() string {
	return strings.TrimPrefix(string(l)[len(l.prefix())+1:], "n_")
}

func (l label) perPort() bool { return strings.HasPrefix(string(l)[len(l.prefix()):], "_n_") }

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
		if len(words) == 0 || (!strings.HasPrefix(written, prefix) && !misspeltPrefix(words[0], prefix)) {
			continue
		}
		meant := nearest(written, prefix, max(s.port, 0))
		if meant != "" || words[0] == prefix {
			s.prefix, s.meant = prefix, meant
		}
	}
	if s.meant != "" && !s.meant.perPort() {
		s.port = noPort
	}
	return s
}

// misspeltPrefix reports whether a word is a slip away from a prefix, and not a word that other tools' labels begin with.
func misspeltPrefix(word, prefix string) bool {
	return slips(word, prefix) <= 1 && !slices.Contains([]string{"FS", "PACKER", "PAGER", "PAPER"}, word)
}

// split takes apart a name of the form PREFIX_WORD or PREFIX_INDEX_WORD.
func split(name string) (prefix string, port int, word string) {
	prefix, word, _ = strings.Cut(name, "_")
	index, rest, _ := strings.Cut(word, "_")
	if index == "" || len(index) > 6 || index[0] < '0' || index[0] > '9' || (index[0] == '0' && index != "0") {
		return prefix, noPort, word
	}
	port, err := strconv.Atoi(index)
	if err != nil {
		return prefix, noPort, word
	}
	return prefix, port, rest
}

// forAnotherPort is a quick way to pass over most labels of an app with many ports.
func forAnotherPort(name string, port int) bool {
	_, named, word := split(name)
	return named != noPort && named != port && !strings.EqualFold(word, labelPartition.word())
}

func spellExactly(name string) (spelling, bool) {
	prefix, port, word := split(name)
	for _, e := range vocabulary()[prefix] {
		if e.indexed == (port != noPort) && (word == e.word || (e.keyed && strings.HasPrefix(word, e.word))) {
			return spelling{prefix: prefix, port: port, meant: e.label, exact: true}, true
		}
	}
	return spelling{}, false
}

// nearest returns the label that is the fewest slips away, unless that is too many.
func nearest(written, prefix string, port int) (meant label) {
	fewest, withIndex := maxNameLength, prefix+strconv.Itoa(port)
	for _, e := range vocabulary()[prefix] {
		if len(prefix)+len(e.bare) >= len(written)+tooManySlips {
			continue
		}
		right := prefix + e.bare
		if e.indexed {
			right = withIndex + e.bare
		}
		count := slips(written, right)
		if e.keyed {
			count = slipsAtStart(written, right)
		}
		// A word that is written out, as in BIND_ADDRESS, is near enough.
		if e.word == labelBindAddr.word() && slips(written, right+"ESS") <= 1 {
			count = min(count, 1)
		}
		if count < fewest && count <= e.tolerance() {
			meant, fewest = e.label, count
		}
	}
	return meant
}

// tolerance is how many slips a near miss may have. In a short word, two make another word.
func (l label) tolerance() int {
	switch length := len(l.word()); {
	case length <= 4:
		return 1
	case length <= 10:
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

// slips counts, up to tooManySlips, the characters that are added, dropped or changed.
// Two neighbours that changed places count as one.
func slips(written, right string) int {
	if extra := utf8.RuneCountInString(written) - len(right); max(extra, -extra) >= tooManySlips {
		return tooManySlips
	}
	return slipsUpTo(tooManySlips, []rune(written), []rune(right))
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

// unknownLabel is a label that is meant for pacer, but whose name pacer does not know.
type unknownLabel struct {
	name string
	spelling
}

// intended returns the value of a label, or else of a near miss of it. It is for the labels that
// say which services an app has: a slip in one must make those invalid, and not take them away.
func intended(app *workload.App, l label, port int) (string, bool) {
	if value, ok := app.Labels[l.at(port)]; ok {
		return value, true
	}
	if name, found := nearMissOf(app, l, port); found {
		return app.Labels[name], true
	}
	return "", false
}

// nearMissOf returns the first of an app's labels that is a near miss of one label.
func nearMissOf(app *workload.App, l label, port int) (first string, found bool) {
	right := skeleton(l.at(port))
	for name := range app.Labels {
		if (found && name > first) || forAnotherPort(name, port) || slips(skeleton(name), right) > l.tolerance() {
			continue
		}
		if s := spell(name); s.nearMiss() && s.meant == l && s.concerns(port) {
			first, found = name, true
		}
	}
	return first, found
}
