package conf

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// DefaultTemplate holds the global and defaults sections that apply when the user gives none.
const DefaultTemplate = `global
  fd-hard-limit 200000
  ssl-default-bind-options ssl-min-ver TLSv1.2

defaults
  retries 3
  option redispatch 1
  timeout connect 5s
  timeout client 50s
  timeout server 50s
  timeout tunnel 1h
  timeout http-request 15s
  timeout http-keep-alive 10s
`

// RevisionPrefix begins the description of every configuration that pacer writes.
const RevisionPrefix = "pacer-"

// StateFile is where a reload finds the health of the servers.
func (f Frame) StateFile() string { return filepath.Join(f.Dir, "servers.state") }

// writer keeps apart what only a reload can change, as the revision must cover that and no more.
type writer struct {
	File
	inherited       templateRetries
	logs            templateLogs
	text, structure bytes.Buffer
}

// Render returns the file's text, and the revision that a worker running it gives as its description.
func (f File) Render() (text []byte, revision string) { return new(Renderer).Render(f) }

// Renderer renders one file after another, and formats only the services that the last one did not have.
type Renderer struct{ sections map[sectionKey]section }

// sectionKey is all that a service's section depends on.
type sectionKey struct {
	service              *Service
	bindAddress          netip.Addr
	dir, owner, withheld string
	inherited            templateRetries
	logs                 templateLogs
}

type section struct{ text, structure []byte }

// Render is File.Render.
func (r *Renderer) Render(f File) (text []byte, revision string) {
	w := &writer{File: f, logs: logsOf(lastDefaults(f.Template))}
	w.Services = slices.SortedFunc(slices.Values(f.Services), func(a, b *Service) int { return cmp.Compare(a.Proxy.Name, b.Proxy.Name) })
	w.stats()
	w.sharedPorts()
	sections := make(map[sectionKey]section, len(w.Services))
	body := [][]byte{nil, w.text.Bytes()}
	inherited := retriesOf(f.Template)
	for _, s := range w.Services {
		key := sectionKey{s, f.BindAddress, f.Dir, f.Owner, f.Withheld[s.Proxy.Name], inherited, w.logs}
		part, ok := r.sections[key]
		if !ok {
			one := &writer{File: f, inherited: inherited, logs: w.logs}
			one.service(s)
			part = section{one.text.Bytes(), one.structure.Bytes()}
		}
		sections[key] = part
		body = append(body, part.text)
		w.structure.Write(part.structure)
	}
	r.sections = sections

	w.text = bytes.Buffer{}
	w.header()
	w.linef("%s", strings.TrimRight(recordLine.ReplaceAllString(f.Template, ""), "\n"))
	w.linef("\nglobal")
	// This is also how soon a server that is added at run time gets its first check, and so its first request.
	w.linef("  max-spread-checks 15ms")
	if f.Dir != "" {
		w.linef("  server-state-file %s", quote(f.StateFile()))
	}
	w.tlsGlobals()
	revision = fmt.Sprintf("%s%.8x", RevisionPrefix, sha256.Sum256(w.structure.Bytes()))
	w.linef("  description %s", revision)
	body[0] = w.text.Bytes()
	return bytes.Join(body, nil), revision
}

func (w *writer) linef(format string, args ...any) {
	start := w.text.Len()
	fmt.Fprintf(&w.text, format+"\n", args...)
	w.structure.Write(w.text.Bytes()[start:])
}

// quote makes one literal word of text that holds no control character.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
