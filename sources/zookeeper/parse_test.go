package zookeeper

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyADecimalIsACount(t *testing.T) {
	for text, want := range map[string]int32{"0": 0, "7": 7, "12\r\n": 12, "010": 10} {
		if got := parseCount([]byte(text)); got != (Reading{State: Found, Count: want}) {
			t.Errorf("%q is %+v", text, got)
		}
	}
	for _, text := range []string{"", " \n", "-1", "7.5", "0x10", "1_0", "None", "3 4", "99999999999", "\x1b[2J\xff"} {
		if got := parseCount([]byte(text)); got.State != Invalid || strings.ContainsRune(got.Problem, '\x1b') {
			t.Errorf("%q is %+v", text, got)
		}
	}
}

func TestParseEnsemble(t *testing.T) {
	for text, want := range map[string]Ensemble{
		"zk1":                     {Servers: []string{"zk1:2181"}},
		"zk://a:1, b:2/x/y/":      {Servers: []string{"a:1", "b:2"}, Chroot: "/x/y"},
		"[::1]:2182,[::1],::1,c/": {Servers: []string{"[::1]:2182", "[::1]:2181", "[::1]:2181", "c:2181"}},
	} {
		if got, err := ParseEnsemble(text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q is %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "a,", "a:0", "a:port", "a b", "http://a", "a/x,b/x", "a//x", "a/../x", "zk://me:hunter2@a/x"} {
		if _, err := ParseEnsemble(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
