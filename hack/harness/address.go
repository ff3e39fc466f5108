package harness

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"syscall"
)

// The ports lie below those of simulated tasks and those that the kernel hands out, so nothing else takes one.
const firstPort, portCount = 20000, 11000

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// reservations keeps the sockets from being collected, and so closed.
var reservations sync.Map

// FreePort returns a TCP port that no other caller gets, in this process or another, while this
// process lives. The reservation is a UDP socket of the same number.
func FreePort() (int, error) {
	for range 1000 {
		at := netip.AddrPortFrom(localhost, uint16(firstPort+rand.IntN(portCount)))
		reservation, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
		if err != nil {
			continue
		}
		reservations.Store(at, reservation)
		if canListen(at) {
			return int(at.Port()), nil
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}

// LocalAddress returns 127.0.0.1 with a FreePort.
func LocalAddress() (netip.AddrPort, error) {
	port, err := FreePort()
	return netip.AddrPortFrom(localhost, uint16(port)), err
}

// FreeAddress returns a FreePort on a 127.x address that no other caller gets, or on 127.0.0.1
// where that is the only loopback address.
func FreeAddress() (netip.AddrPort, error) {
	at, err := LocalAddress()
	if err != nil || !WideLoopback() {
		return at, err
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, byte(at.Port() >> 8), byte(at.Port()), 1}), at.Port()), nil
}

// WideLoopback reports whether all of 127.0.0.0/8 is local, as on Linux but not on macOS.
func WideLoopback() bool { return wideLoopback() }

var wideLoopback = sync.OnceValue(func() bool { return canListen(netip.MustParseAddrPort("127.1.0.1:0")) })

// canListen keeps forks out meanwhile: a child would hold the port until its exec.
func canListen(at netip.AddrPort) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	err = syscall.Bind(socket, &syscall.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())})
	return errors.Join(err, syscall.Close(socket)) == nil
}
