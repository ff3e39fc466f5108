package haproxy

import (
	"net/netip"
	"testing"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

func TestNoServerShowsAsDrainedWhileAWorkerCannotBeRead(t *testing.T) {
	at := netip.MustParseAddrPort("192.0.2.1:80")
	r := reading{partial: true, table: socket.Table{
		Header: []string{"# pxname", "svname", "scur", "status", "last_chk", "-", "h2_open", ""},
		Cells:  [][]string{{"shop", "192_0_2_1_80", "0", "MAINT", "'no', it said", "-", "1", ""}},
		Rows:   []socket.Row{{Proxy: "shop", Name: "192_0_2_1_80", Address: at, Maint: true}},
	}}
	got := string(r.csv([]*conf.Service{{Proxy: &conf.Proxy{Name: "shop"}, Members: []conf.Member{{Address: at, State: conf.Maint}}}}))
	if want := "# pxname,svname,scur,status,last_chk,\nshop,192_0_2_1_80,0,DRAIN,no  it said,\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
