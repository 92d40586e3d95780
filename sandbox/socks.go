package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

// The numbers of RFC 1928.
const (
	socksVersion = 5
	socksConnect = 1

	socksNoAuthentication = 0
	socksNoMethod         = 0xff

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4

	socksSucceeded   = 0
	socksUnreachable = 4
	socksRefused     = 5
	socksUnsupported = 7
)

var errNotSOCKS = errors.New("not a SOCKS5 request to connect without authentication")

func (s *Sandbox) serveSOCKS(ctx context.Context, client net.Conn, doors map[allocs.Port]*doorway) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	host, port, err := readSOCKSRequest(client)
	if err != nil {
		return
	}
	l, err := s.dial(ctx, s.findMachine(ctx, host), port)
	switch {
	case errors.Is(err, errRefused):
		_ = answerSOCKS(client, socksRefused)
	case err != nil:
		_ = answerSOCKS(client, socksUnreachable)
	case answerSOCKS(client, socksSucceeded) == nil:
		s.carry(ctx, l, client, doors[port])
	}
}

func readSOCKSRequest(client io.ReadWriter) (host string, port allocs.Port, err error) {
	read := func(n byte) []byte { // After an error it yields zeros.
		b := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(client, b)
		}
		return b
	}
	if read(1)[0] != socksVersion {
		return "", 0, errNotSOCKS
	}
	if !slices.Contains(read(read(1)[0]), socksNoAuthentication) {
		_, _ = client.Write([]byte{socksVersion, socksNoMethod})
		return "", 0, errNotSOCKS
	}
	if _, err := client.Write([]byte{socksVersion, socksNoAuthentication}); err != nil {
		return "", 0, err
	}
	header := read(4)
	switch header[3] {
	case socksIPv4:
		host = net.IP(read(net.IPv4len)).String()
	case socksIPv6:
		host = net.IP(read(net.IPv6len)).String()
	case socksName:
		host = string(read(read(1)[0]))
	}
	port = allocs.Port(binary.BigEndian.Uint16(read(2)))
	if err == nil && (header[1] != socksConnect || host == "") {
		return "", 0, errors.Join(errNotSOCKS, answerSOCKS(client, socksUnsupported))
	}
	return host, port, err
}

func answerSOCKS(client io.Writer, code byte) error {
	_, err := client.Write([]byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0})
	return err
}

// findMachine looks names up in the sandbox's own zone and nowhere else. Of several machines, it prefers one that is online.
func (s *Sandbox) findMachine(ctx context.Context, host string) *machine {
	addresses := []string{host}
	if _, err := netip.ParseAddr(host); err != nil {
		question := new(dns.Msg).SetQuestion(dns.Fqdn(host), dns.TypeA)
		if reply, _, err := (&dns.Client{Net: "tcp"}).ExchangeContext(ctx, question, s.dns.Addr()); err == nil {
			for _, answer := range reply.Answer {
				if a, ok := answer.(*dns.A); ok {
					addresses = append(addresses, a.A.String())
				}
			}
		}
	}
	return locked(s, func() (found *machine) {
		for _, address := range addresses {
			if m := s.byAddress[address]; m != nil && !found.online() {
				found = m
			}
		}
		return found
	})
}
