package rfc2136

import (
	"net"
	"syscall"
)

// acknowledge sends any delayed TCP acknowledgement now. BIND and Knot hold back the second of two answers until
// the first is acknowledged, which would cost 40 ms for each round of queries.
func acknowledge(conn *net.TCPConn) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	}
}
