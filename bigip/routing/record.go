package routing

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Each rule's description says whose route it serves, and what that service asks of the listener, as in
//
//	pacer-route:1,certificate=/Common/shop,host=shop.example,open=1,path=/cart,service=shop-0-1a2b3c4d,type=Segments
//
// Later releases must go on reading this form.
const recordPrefix = "pacer-route:1,"

// textFields and listFields are the parts of an entry that its record has as they are.
func (e *Entry) textFields() map[string]*string {
	t := &e.Terms
	return map[string]*string{
		"service": &e.Service, "host": &e.Route.Host, "path": &e.Route.Path, "type": (*string)(&e.Route.PathType),
		"certificate": &t.Certificate, "tcp": &t.TCPProfile, "http": &t.HTTPProfile, "serverssl": &t.ServerTLS,
		"persist": &t.Persistence, "snat": &t.SNATPool,
	}
}

func (e *Entry) listFields() map[string]*[]string {
	return map[string]*[]string{"vlan": &e.Terms.VLANs, "profile": &e.Terms.Profiles, "rule": &e.Terms.IRules}
}

func (e *Entry) flagFields() map[string]*bool {
	return map[string]*bool{"anycase": &e.Route.IgnoreCase, "xff": &e.Terms.ForwardedFor, "open": &e.held}
}

func (e Entry) record() string {
	e.held = e.Open()
	values := url.Values{}
	for name, text := range e.textFields() {
		if *text != "" {
			values.Set(name, *text)
		}
	}
	for name, list := range e.listFields() {
		values[name] = *list
	}
	for name, flag := range e.flagFields() {
		if *flag {
			values.Set(name, "1")
		}
	}
	for name, n := range map[string]int64{"port": int64(e.Route.HostPort), "priority": int64(e.Route.Priority), "limit": e.Terms.Limit} {
		if n != 0 {
			values.Set(name, strconv.FormatInt(n, 10))
		}
	}
	return recordPrefix + strings.NewReplacer("&", ",", "%2F", "/").Replace(values.Encode())
}

// recordIn returns the record in a description, to which people may have added words.
func recordIn(description string) string {
	words := strings.Fields(description)
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, recordPrefix) }); i >= 0 {
		return words[i]
	}
	return ""
}

func parseRecord(record string) (e Entry, ok bool) {
	values, err := url.ParseQuery(strings.ReplaceAll(strings.TrimPrefix(record, recordPrefix), ",", "&"))
	for name, text := range e.textFields() {
		*text = values.Get(name)
	}
	for name, list := range e.listFields() {
		*list = values[name]
	}
	for name, flag := range e.flagFields() {
		*flag = values.Has(name)
	}
	number := func(name string) int32 {
		n, _ := strconv.ParseInt(values.Get(name), 10, 32)
		return int32(n)
	}
	e.Route.HostPort, e.Route.Priority, e.Terms.Limit = number("port"), number("priority"), int64(number("limit"))
	knownType := e.Route.PathType == "" || e.Route.PathType == v1alpha1.PathSegments
	return e, err == nil && e.Service != "" && e.Route.Host != "" && knownType
}
