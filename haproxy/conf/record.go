package conf

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	recordPrefix  = "# pacer:"
	filePrefix    = recordPrefix + "file "
	servicePrefix = recordPrefix + "service "

	// formatVersion rises when an older pacer could no longer use the record safely.
	formatVersion = 2
	// plainVersion is written while no service has a guard that a pacer of that version would drop.
	plainVersion = 1
)

// ErrForeign says that a file holds no record, so pacer did not write it.
var ErrForeign = errors.New("pacer did not write it")

type header struct {
	Version  int               `json:"version"`
	Owner    string            `json:"owner"`
	Withheld map[string]string `json:"withheld,omitempty"`
}

func (w *writer) header() {
	if w.Owner != "" {
		w.text.WriteString("# Written by pacer, which undoes edits. The comments marked pacer are its record of what it applied.\n")
		w.record(filePrefix, header{Version: w.version(), Owner: w.Owner, Withheld: w.Withheld})
		w.text.WriteByte('\n')
	}
}

func (f File) version() int {
	narrowed := func(r Route) bool { return r.Segments || r.HostPort != 0 }
	for _, s := range f.Services {
		p := s.Proxy
		if s.Closed || len(s.Locks) > 0 || p.AsksLogin() || p.Options != (v1alpha1.BindOptions{}) ||
			slices.ContainsFunc(p.Routes, narrowed) {
			return formatVersion
		}
	}
	return plainVersion
}

// record writes one comment. JSON escapes every line break, and these types always encode.
func (w *writer) record(prefix string, value any) {
	if w.Owner != "" {
		w.text.WriteString(prefix)
		_ = json.NewEncoder(&w.text).Encode(value)
	}
}

// recordLine finds the records in a template that began as a copy of pacer's file.
var recordLine = regexp.MustCompile(`(?m)^` + recordPrefix + `.*\n?`)

// Parse reads the record in a file. The result has no Frame.
func Parse(text string) (File, error) {
	var file File
	var head header
	number := 0
	for line := range strings.Lines(text) {
		number++
		var err error
		if record, ok := strings.CutPrefix(line, filePrefix); ok {
			if err = json.Unmarshal([]byte(record), &head); err == nil && (head.Version < plainVersion || head.Version > formatVersion) {
				return File{}, fmt.Errorf("its record has version %d, and this pacer reads version %d; run the newer pacer",
					head.Version, formatVersion)
			}
		} else if record, ok := strings.CutPrefix(line, servicePrefix); ok {
			service := &Service{}
			if err = json.Unmarshal([]byte(record), service); err == nil && (service.Name == "" || service.Proxy == nil) {
				err = errors.New("it names no service or no proxy")
			}
			file.Services = append(file.Services, service)
		}
		if err != nil {
			return File{}, fmt.Errorf("the record on line %d is damaged; delete the line to have that part applied anew: %w", number, err)
		}
	}
	if head.Version == 0 {
		return File{}, ErrForeign
	}
	file.Owner, file.Withheld = head.Owner, head.Withheld
	return file, nil
}

var sectionLine = regexp.MustCompile(`(?m)^[ \t]*(?:listen|frontend|backend)[ \t]+(\S+)`)

// Proxies returns the names of the proxies in any configuration.
func Proxies(text string) (names []string) {
	for _, match := range sectionLine.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

var bindLine = regexp.MustCompile(`(?m)^[ \t]*bind[ \t]+(\S+)`)

// Listeners returns the TCP addresses on the bind lines of any configuration. What is no IP address counts as all.
func Listeners(text string) []netip.AddrPort {
	var listeners []netip.AddrPort
	for _, match := range bindLine.FindAllStringSubmatch(text, -1) {
		for word := range strings.SplitSeq(match[1], ",") {
			colon := strings.LastIndex(word, ":")
			port, err := strconv.ParseUint(word[colon+1:], 10, 16)
			if colon < 0 || err != nil {
				continue
			}
			address, err := netip.ParseAddr(strings.Trim(word[:colon], "[]"))
			if err != nil {
				address = netip.IPv6Unspecified()
			}
			listeners = append(listeners, netip.AddrPortFrom(address, uint16(port)))
		}
	}
	return listeners
}
