package haproxy

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pacer-lb/pacer/haproxy/socket"
)

// bindOnly binds as HAProxy would, but never listens: a listener would be handed clients of the one beside it.
func bindOnly(address netip.AddrPort, options ...int) error {
	family := unix.AF_INET6
	var name unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		family = unix.AF_INET
		name = &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	syscall.ForkLock.RLock() // A child must not inherit the socket.
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	for _, option := range append(options, unix.SO_REUSEADDR) {
		if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, option, 1); err != nil {
			return err
		}
	}
	return unix.Bind(fd, name)
}

func inUse(address netip.AddrPort) bool { return errors.Is(bindOnly(address), unix.EADDRINUSE) }

// testSharing finds out whether HAProxy could listen beside whatever has the address.
func testSharing(address netip.AddrPort) error {
	if err := bindOnly(address, unix.SO_REUSEPORT); err != nil {
		return fmt.Errorf("cannot share %s: what listens there is another user's, or shares no port as HAProxy does", address)
	}
	return nil
}

// Holder says who has a port that pacer wants, and how pacer gets it.
type Holder int

// The holders.
const (
	// Nobody else listens there.
	Nobody Holder = iota
	// Offerer is the HAProxy that hands its listener over.
	Offerer
	// Sharer goes on listening beside pacer's HAProxy.
	Sharer
)

// PortTrial is the outcome of trying one address.
type PortTrial struct {
	Address netip.AddrPort
	Holder  Holder
	// Err says why HAProxy could not listen there.
	Err error
}

// TryPorts tells how a new HAProxy would get each address. It listens on none that is in use.
func TryPorts(ctx context.Context, config Config, addresses []netip.AddrPort) (trials []PortTrial, err error) {
	p := ports{share: config.sharesPorts()}
	if config.InheritFrom != "" {
		if p.offered, err = (socket.Client{Path: config.InheritFrom}).Listeners(ctx); err != nil {
			return nil, err
		}
	}
	for _, address := range addresses {
		trial := PortTrial{Address: address, Err: p.testBind(address)}
		switch {
		case slices.Contains(p.offered, address):
			trial.Holder = Offerer
		case trial.Err == nil && inUse(address):
			trial.Holder = Sharer
		}
		trials = append(trials, trial)
	}
	return trials, nil
}
