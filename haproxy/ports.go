package haproxy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/pacer-lb/pacer/haproxy/conf"
)

// testBind finds out whether HAProxy could listen at an address. A reload that cannot bind one
// port closes all the others for two seconds, and two HAProxies would share a port without a word.
func (d *driver) testBind(address netip.AddrPort) error {
	if slices.Contains(d.held, address) {
		return nil
	}
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4"
	}
	listener, err := net.ListenTCP(network, net.TCPAddrFromAddrPort(address))
	switch {
	case err == nil:
		return release(listener)
	case errors.Is(err, syscall.EADDRINUSE) && (d.fileLost || overlapsAny(d.held, address)):
		return nil
	case errors.Is(err, syscall.EACCES) && !d.managed(): // That HAProxy may have more rights than pacer.
		return nil
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return fmt.Errorf("cannot listen on %s: %w", address, err)
}

// release frees the port at once. Close alone leaves it to any child that is between its fork and its exec.
func release(listener *net.TCPListener) error {
	raw, err := listener.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) }) // Only Linux takes this for a listener.
	}
	return errors.Join(err, listener.Close())
}

// unbindable returns the listeners of a file that must stay closed if the rest are to work, as
// when another program took a port while HAProxy was down.
func (d *driver) unbindable(file conf.File) map[string]string {
	var binds []conf.Bind
	if file.Stats.IsValid() {
		binds = append(binds, conf.Bind{Proxy: conf.Stats, Address: file.Stats})
	}
	for _, s := range slices.SortedFunc(slices.Values(file.Services), func(a, b *conf.Service) int { return cmp.Compare(a.Name, b.Name) }) {
		binds = append(binds, file.Binds(s.Proxy)...)
	}
	withheld, seen, taken := map[string]string{}, map[string]bool{}, slices.Clone(d.reserved)
	for _, bind := range binds {
		if seen[bind.Proxy] {
			continue
		}
		seen[bind.Proxy] = true
		if overlapsAny(taken, bind.Address) { // pacer's own flags have changed.
			withheld[bind.Proxy] = fmt.Sprintf("cannot listen on %s: another part of the configuration does", bind.Address)
		} else if err := d.testBind(bind.Address); err != nil {
			withheld[bind.Proxy] = err.Error()
		} else {
			taken = append(taken, bind.Address)
		}
	}
	return withheld
}
