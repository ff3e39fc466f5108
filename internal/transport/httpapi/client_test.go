package httpapi

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"testing"
)

func TestFailover(t *testing.T) {
	down, denied := Status(http.StatusBadGateway), &Failure{Text: "denied", Everywhere: true}
	for name, c := range map[string]struct {
		answers []error
		tried   []int
		current int
		text    string
	}{
		"it wraps round and stays":   {[]error{down, nil, down}, []int{2, 0, 1}, 1, ""},
		"a shared failure stops it":  {[]error{denied, nil, down}, []int{2, 0}, 0, "denied"},
		"failures come in one order": {[]error{down, errors.New("x"), errors.New("y")}, []int{2, 0, 1}, 0, "//a: answered 502 Bad Gateway; //b: x; //c: y"},
	} {
		client, err := New(Options{Servers: []*url.URL{{Host: "a"}, {Host: "b"}, {Host: "c"}}})
		if err != nil {
			t.Fatal(err)
		}
		var tried []int
		var text string
		if err := client.Failover(t.Context(), 2, func(i int) error { tried = append(tried, i); return c.answers[i] }); err != nil {
			text = err.Error()
		}
		if !slices.Equal(tried, c.tried) || client.Current() != c.current || text != c.text {
			t.Errorf("%s: tried %v, is at %d, and said %q", name, tried, client.Current(), text)
		}
	}
}
