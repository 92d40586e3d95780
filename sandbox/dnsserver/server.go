// Package dnsserver is an authoritative DNS server for one zone, on loopback, that takes
// RFC 2136 updates signed with a TSIG key.
//
// It models prerequisites, CNAME rules, wildcards, delegations, empty non-terminals and
// truncation. It has no recursion, zone transfers, DNAME or DNSSEC.
package dnsserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/miekg/dns"
)

// Options configures a Server. The zero value serves an empty sandbox.test from memory.
type Options struct {
	// Dir keeps the records, the key and the port between starts.
	Dir string
	// Zone is the zone to serve; by default sandbox.test.
	Zone string
}

// Server is a running DNS server. Its methods are safe for concurrent use.
type Server struct {
	dir       string
	port      int
	listeners []*dns.Server
	closeOnce sync.Once

	mu           sync.RWMutex
	zone         *zone
	secret       []byte
	writes       int
	requests     atomic.Int64
	refuseReads  bool
	refuseWrites bool
	silent       bool
}

// Start serves the zone over UDP and TCP on one port of 127.0.0.1: the port kept in Dir
// if it is free, and otherwise any.
func Start(opts Options) (*Server, error) {
	origin := dns.CanonicalName(cmp.Or(opts.Zone, "sandbox.test"))
	if _, ok := dns.IsDomainName(origin); !ok || origin == "." {
		return nil, fmt.Errorf("%q is not a zone name", opts.Zone)
	}
	s := &Server{dir: opts.Dir, zone: newZone(origin), secret: newSecret()}
	if err := s.load(); err != nil {
		return nil, err
	}
	tcp, udp, err := listen(s.port)
	if err != nil {
		return nil, err
	}
	s.port = tcp.Addr().(*net.TCPAddr).Port
	if err := s.save(); err != nil {
		return nil, errors.Join(err, tcp.Close(), udp.Close())
	}
	for _, l := range []*dns.Server{{Listener: tcp}, {PacketConn: udp}} {
		started := make(chan error, 2)
		l.Handler = dns.HandlerFunc(s.serve)
		l.TsigProvider = signer{s}
		l.UDPSize = dns.MaxMsgSize
		l.MaxTCPQueries = -1
		l.MsgAcceptFunc = acceptRequests
		l.NotifyStartedFunc = func() { started <- nil }
		go func() { started <- l.ActivateAndServe() }()
		if err := <-started; err != nil {
			return nil, errors.Join(err, s.Close(), udp.Close())
		}
		s.listeners = append(s.listeners, l)
	}
	return s, nil
}

func listen(port int) (tcp net.Listener, udp net.PacketConn, err error) {
	for range 20 {
		if tcp, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			if udp, err = net.ListenPacket("udp", tcp.Addr().String()); err == nil {
				return tcp, udp, nil
			}
			_ = tcp.Close()
		}
		port = 0
	}
	return nil, nil, fmt.Errorf("finding a port for the DNS server: %w", err)
}

// acceptRequests lets updates through, which the library's default refuses.
func acceptRequests(h dns.Header) dns.MsgAcceptAction {
	const responseBit = 1 << 15
	if h.Bits&responseBit != 0 {
		return dns.MsgIgnore
	}
	return dns.MsgAccept
}

// Addr is the server's host:port.
func (s *Server) Addr() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

// Zone is the zone's name, without a trailing dot.
func (s *Server) Zone() string { return strings.TrimSuffix(s.zone.origin, ".") }

// Close stops the server and frees its port. Closing twice is harmless.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		for _, l := range s.listeners {
			err = errors.Join(err, l.Shutdown())
		}
	})
	return err
}

func (s *Server) serve(w dns.ResponseWriter, req *dns.Msg) {
	s.requests.Add(1)
	s.mu.RLock()
	silent := s.silent
	s.mu.RUnlock()
	if silent {
		return
	}
	reply := new(dns.Msg).SetReply(req)
	signature := replySignature(req, w.TsigStatus())
	switch {
	case signature != nil && signature.Error != dns.RcodeSuccess:
		reply.Rcode = dns.RcodeNotAuth
	case len(req.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	case req.Opcode == dns.OpcodeQuery:
		s.query(req.Question[0], reply)
	case req.Opcode == dns.OpcodeUpdate:
		reply.Rcode = s.update(req, signature != nil)
	default:
		reply.Rcode = dns.RcodeNotImplemented
	}

	room := dns.MinMsgSize
	if edns := req.IsEdns0(); edns != nil {
		const safeUDPSize = 1232
		room = max(room, min(int(edns.UDPSize()), safeUDPSize))
		reply.SetEdns0(safeUDPSize, false)
	}
	if w.LocalAddr().Network() == "tcp" {
		room = dns.MaxMsgSize
	}
	if signature != nil {
		room -= macSize
		reply.Extra = append(reply.Extra, signature)
	}
	if reply.Compress = true; reply.Len() > room {
		reply.Truncated, reply.Answer, reply.Ns = true, nil, nil
	}
	_ = w.WriteMsg(reply) // A client that has gone needs no answer.
}
