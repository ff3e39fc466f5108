// Package bounded refuses JSON and YAML that is past a limit, before a decoder has to hold it.
package bounded

import (
	"fmt"
	"io"
)

// Error says which limit was broken.
type Error struct{ text string }

func (e *Error) Error() string { return e.text }

func broken(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// Size limits JSON. An empty object costs two bytes to send and hundreds to hold, so objects are counted too.
// So are the items of lists, as a decoder makes room for an object even where it finds a null.
type Size struct {
	// Name is what errors call the JSON, such as "the reply".
	Name           string
	Bytes, Objects int
}

// Entries limits a list within the JSON.
type Entries struct {
	// Depth is how many brackets enclose an entry.
	Depth int
	Each  Size
	// Count is how many there may be, and Name is what errors call them.
	Count int
	Name  string
}

// JSON is a reader that fails as soon as what passes through it breaks a limit.
type JSON struct {
	Source io.Reader
	Whole  Size
	// Entries is optional.
	Entries *Entries

	// open holds the brackets that have yet to close.
	open              []byte
	inString, escaped bool
	whole, entry      count
	entries           int
	err               error
}

type count struct{ bytes, objects, items int }

// maxDepth is where Go's decoders stop too.
const maxDepth = 10_000

func (c count) check(limit Size) error {
	switch {
	case c.bytes > limit.Bytes:
		return broken("%s is larger than the limit of %d MiB", limit.Name, limit.Bytes>>20)
	case c.objects > limit.Objects || c.items > limit.Objects:
		return broken("%s has more than the limit of %d JSON objects or list items", limit.Name, limit.Objects)
	}
	return nil
}

// Read repeats its first error, as a decoder that only peeks drops one.
func (j *JSON) Read(p []byte) (n int, err error) {
	if j.err != nil {
		return 0, j.err
	}
	n, j.err = j.Source.Read(p)
	if err := j.Count(p[:n]); err != nil {
		n, j.err = 0, err
	}
	return n, j.err
}

// Count adds text that is already in memory to what has been read.
func (j *JSON) Count(text []byte) error {
	for rest := text; len(rest) > 0; {
		n := j.plainText(rest)
		j.entry.bytes += n
		if n < len(rest) {
			j.scan(rest[n])
			n++
		}
		rest = rest[n:]
	}
	j.whole.bytes += len(text)
	err := j.whole.check(j.Whole)
	switch {
	case err != nil:
		return err
	case len(j.open) > maxDepth:
		return broken("%s is nested deeper than the limit of %d", j.Whole.Name, maxDepth)
	case j.Entries == nil:
		return nil
	case j.entries > j.Entries.Count:
		return broken("%s lists more than the limit of %d %s", j.Whole.Name, j.Entries.Count, j.Entries.Name)
	}
	return j.entry.check(j.Entries.Each)
}

// plainText returns how many of the next bytes only continue a string, as most bytes do.
func (j *JSON) plainText(rest []byte) (n int) {
	if !j.inString || j.escaped {
		return 0
	}
	for n < len(rest) && rest[n] != '"' && rest[n] != '\\' {
		n++
	}
	return n
}

func (j *JSON) scan(b byte) {
	j.entry.bytes++
	depth := len(j.open)
	switch {
	case j.escaped:
		j.escaped = false
	case j.inString:
		j.escaped, j.inString = b == '\\', b != '"'
	case b == '"':
		j.inString = true
	case b == '{':
		j.open = append(j.open, b)
		j.whole.objects++
		j.entry.objects++
	case b == '[':
		j.open = append(j.open, b)
	case b == '}', b == ']':
		j.open = j.open[:max(depth-1, 0)]
	case b != ',' || depth == 0:
	case j.Entries != nil && depth == j.Entries.Depth:
		j.entries++
		j.entry = count{}
	case j.open[depth-1] == '[':
		j.whole.items++
		j.entry.items++
	}
}
