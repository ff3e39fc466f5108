package socket

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// maxBatch is the most descriptors that Linux passes in one message.
const maxBatch = 253

var errNotOffered = errors.New("it offers no listeners; it must be a stats socket with `expose-fd listeners`")

// Listeners returns the TCP addresses that haproxy -x would inherit through a stats socket. It takes none of them.
func (c Client) Listeners(ctx context.Context) ([]netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", c.Path, err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	addresses, err := receiveListeners(conn)
	if err != nil {
		return nil, fmt.Errorf("ask %s: %w", c.Path, err)
	}
	return addresses, nil
}

// receiveListeners reads a count and then batches of descriptors, each of which must be acknowledged.
func receiveListeners(conn *net.UnixConn) (addresses []netip.AddrPort, err error) {
	if _, err := io.WriteString(conn, "_getsocks\n"); err != nil {
		return nil, err
	}
	var left uint32
	if err := binary.Read(conn, binary.NativeEndian, &left); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errNotOffered
	} else if err != nil {
		return nil, err
	}
	details := make([]byte, 64<<10)
	control := make([]byte, syscall.CmsgSpace(maxBatch*4))
	for left > 0 {
		_, size, _, _, err := conn.ReadMsgUnix(details, control)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		messages, err := syscall.ParseSocketControlMessage(control[:size])
		if err != nil || len(messages) == 0 { // The count was the start of a refusal in words.
			return nil, errNotOffered
		}
		descriptors, err := syscall.ParseUnixRights(&messages[0])
		if err != nil {
			return nil, err
		}
		for _, fd := range descriptors {
			if address := localAddress(fd); address.IsValid() {
				addresses = append(addresses, address)
			}
			_ = syscall.Close(fd) // It is only a copy.
		}
		left -= min(left, uint32(len(descriptors)))
		// HAProxy may hang up after the last batch without waiting for this.
		if err := binary.Write(conn, binary.NativeEndian, left); err != nil && left > 0 {
			return nil, err
		}
	}
	return addresses, nil
}

func localAddress(fd int) netip.AddrPort {
	name, _ := syscall.Getsockname(fd) // One with no name has no address.
	switch name := name.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *syscall.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr), uint16(name.Port))
	}
	return netip.AddrPort{}
}
