package conf

import (
	"net/netip"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The file holds its own revision, so the same bytes also mean that an upgrade alone reloads nothing.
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
	got, _ := file.Render()
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("written again (-want +got):\n%s", diff)
	}
}
