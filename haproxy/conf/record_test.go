package conf

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The file changes only in its HTTP service's retries and denials, and so gets a new revision, which has HAProxy reloaded.
func TestTheFirstReleasesRecordOpensWhole(t *testing.T) {
	want, err := os.ReadFile("testdata/version1.cfg")
	if err != nil {
		t.Fatal(err)
	}
	file, err := Parse(string(want))
	if err != nil {
		t.Fatal(err)
	}
	file.Frame = Frame{
		Template: DefaultTemplate, Dir: "/data/haproxy.cfg.pacer",
		BindAddress: netip.IPv4Unspecified(), HTTP: netip.MustParseAddrPort("0.0.0.0:80"),
	}
	const firstRevision, before = "pacer-720158880c3d117e", "https if { ssl_fc }\n"
	const retries = "  retry-on conn-failure empty-response\n  http-request disable-l7-retry unless { method GET HEAD }\n"
	got, revision := file.Render()
	if revision == firstRevision {
		t.Error("the revision is that of a file without retries")
	}
	const host, denied = "field(1,:),lower\n", "  http-request deny unless allowed\n"
	upgraded := strings.NewReplacer(
		firstRevision, revision, before, before+retries,
		host, host+"  http-request set-var(txn.climbs) bool(true) if { path_reg -i '"+climbing+"' }\n",
		"  tcp-request connection reject unless allowed\n"+denied, denied+"  http-request deny deny_status 400 if { var(txn.climbs) -m found }\n",
	).Replace(string(want))
	if diff := cmp.Diff(upgraded, string(got)); diff != "" {
		t.Errorf("written again (-want +got):\n%s", diff)
	}
}
