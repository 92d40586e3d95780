//go:build !linux

package rfc2136

import "net"

// acknowledge does nothing: only Linux can hurry a TCP acknowledgement.
func acknowledge(*net.TCPConn) {}
