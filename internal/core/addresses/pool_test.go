package addresses

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func poolsOf(t *testing.T, items ...string) Pools {
	t.Helper()
	pools, err := ParsePools(items)
	if err != nil {
		t.Fatal(err)
	}
	return pools
}

func TestAPoolYieldsEachAddressOnce(t *testing.T) {
	for ranges, want := range map[string]string{
		"192.0.2.0/30":                    "192.0.2.1 192.0.2.2",
		"192.0.2.0/31":                    "192.0.2.0 192.0.2.1",
		"192.0.2.7/32":                    "192.0.2.7",
		"192.0.2.0%02/30":                 "192.0.2.1%2 192.0.2.2%2",
		"192.0.2.255-192.0.3.0 192.0.2.1": "192.0.2.1 192.0.2.255 192.0.3.0",
		"192.0.2.1%1 192.0.2.1%2":         "192.0.2.1%1 192.0.2.1%2",
		"2001:DB8::/126":                  "2001:db8::1 2001:db8::2 2001:db8::3",
		"255.255.255.254-255.255.255.255": "255.255.255.254 255.255.255.255",
	} {
		pool := poolsOf(t, strings.Fields("p="+strings.ReplaceAll(ranges, " ", " p="))...)["p"]
		for holder := range 10 {
			var got []string
			for address := range pool.from(fmt.Sprint(holder)) {
				got = append(got, address.String())
			}
			slices.Sort(got)
			if strings.Join(got, " ") != want || pool.Size() != float64(len(got)) {
				t.Errorf("%s: got %v of %v, want %s", ranges, got, pool.Size(), want)
			}
		}
	}
}

func TestBadPoolsAreRefused(t *testing.T) {
	for items, want := range map[string]string{
		"192.0.2.0/24":                   "write NAME=CIDR",
		"p=192.0.2.1,192.0.2.2":          "repeat the name",
		"-p=192.0.2.1":                   "the name must be",
		"p=":                             "is not an IPv4 or IPv6 address",
		"p=192.0.2.1-9":                  `"9" is not an IPv4`,
		"p=192.0.2.9-192.0.2.1":          "ends before it begins",
		"p=192.0.2.1-2001:db8::1":        "different IP versions",
		"p=192.0.2.1%1-192.0.2.2":        "different route domains",
		"p=192.0.2.0/24%2":               "a route domain goes before the slash",
		"p=192.0.2.1%65535":              "from 0 to 65534",
		"p=192.0.2.9/24":                 "begins at 192.0.2.0",
		"p=0.0.0.0/0":                    "wildcard",
		"p=192.0.2.1 p=2001:db8::1":      "one IP version",
		"p=192.0.2.0/24 q=192.0.2.9%3":   "overlaps the pool p",
		"p=192.0.2.9 p=192.0.2.0/24":     "overlaps the pool p",
		"p=192.0.2.9 q=::ffff:192.0.2.9": "overlaps the pool p",
	} {
		if _, err := ParsePools(strings.Fields(items)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", items, err, want)
		}
	}
}
