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
	"github.com/pacer-lb/pacer/internal/balancer"
)

// ports tells which addresses HAProxy can have.
type ports struct {
	// held are those that the running HAProxy listens on.
	held []netip.AddrPort
	// fileLost says that HAProxy runs a file of pacer's which is gone, so any port in use may be its own.
	fileLost bool
	// external says that something else runs HAProxy.
	external bool
	// closed keeps every port unbound, until a first sync is loaded.
	closed bool
	// share allows a port that another HAProxy listens on, and offered are those that it is to hand over.
	share   bool
	offered []netip.AddrPort
}

// testBinds returns the refusal for the first address that HAProxy could not have.
func (p ports) testBinds(binds []conf.Bind) *balancer.Refusal {
	for _, bind := range binds {
		if err := p.testBind(bind.Address); err != nil {
			return conflict("%v", err)
		}
	}
	return nil
}

// testBind finds out whether HAProxy could listen at an address. A reload that cannot bind one
// port closes all the others for two seconds, and two HAProxies would share a port without a word.
func (p ports) testBind(address netip.AddrPort) error {
	if slices.Contains(p.held, address) || slices.Contains(p.offered, address) {
		return nil
	}
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4"
	}
	listener, err := net.ListenTCP(network, net.TCPAddrFromAddrPort(address))
	switch {
	case err == nil:
		return closeAtOnce(listener)
	case errors.Is(err, syscall.EADDRINUSE) && (p.fileLost || overlapsAny(p.held, address)):
		return nil
	case errors.Is(err, syscall.EADDRINUSE) && p.share:
		return testSharing(address)
	case errors.Is(err, syscall.EACCES) && p.external: // That HAProxy may have more rights than pacer.
		return nil
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return fmt.Errorf("cannot listen on %s: %w", address, err)
}

// closeAtOnce frees the port at once. Close alone leaves it to any child that is between its fork and its exec.
// Only Linux lets a listener be shut down.
func closeAtOnce(listener *net.TCPListener) error {
	raw, err := listener.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
	return errors.Join(err, listener.Close())
}

// unbindable returns the listeners of a file that must stay closed if the rest are to work, as
// when another program took a port while HAProxy was down.
func (p ports) unbindable(file conf.File) map[string]string {
	var binds []conf.Bind
	if file.Stats.IsValid() {
		binds = append(binds, conf.Bind{Proxy: conf.Stats, Address: file.Stats})
	}
	if file.AppID.IsValid() {
		binds = append(binds, conf.Bind{Proxy: conf.AppID, Address: file.AppID})
	}
	byName := func(a, b *conf.Service) int { return cmp.Compare(a.Name, b.Name) }
	for _, s := range slices.SortedFunc(slices.Values(file.Services), byName) {
		binds = append(binds, file.Binds(s.Proxy)...)
	}
	withheld, seen := map[string]string{}, map[string]bool{}
	taken := conf.Listeners(file.Template)
	for _, bind := range binds {
		if seen[bind.Proxy] {
			continue
		}
		seen[bind.Proxy] = true
		if p.closed {
			withheld[bind.Proxy] = awaitingSync
		} else if overlapsAny(taken, bind.Address) { // pacer's own flags have changed.
			withheld[bind.Proxy] = fmt.Sprintf("cannot listen on %s: another part of the configuration does", bind.Address)
		} else if err := p.testBind(bind.Address); err != nil {
			withheld[bind.Proxy] = err.Error()
		} else {
			taken = append(taken, bind.Address)
		}
	}
	return withheld
}
