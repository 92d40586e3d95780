package sandbox

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

const (
	curatorPort    = allocs.PortCuratorService
	nodePort       = allocs.PortNodeManagement
	kubernetesPort = allocs.PortKubernetesAPIWrapped

	// silenceTimeout is when a dial, or a call within the process, gives up on a silent node.
	silenceTimeout = 20 * time.Second
)

var (
	errRefused     = errors.New("connection refused")
	errUnreachable = errors.New("host unreachable")
)

// A link is one connection to a port of a machine. Servers get it as their local address,
// which is how one server plays every node.
type link struct {
	machine *machine
	port    allocs.Port
	// As they were at the time of the dial:
	id      string
	life    int
	term    *term
	cluster *cluster

	cut        func()
	identified sync.Once
	client     caller
}

func (l *link) Network() string { return "tcp" }
func (l *link) String() string  { return l.port.On(l.machine.Address) }

// caller checks the client's certificate once for the whole connection.
func (l *link) caller(chain []*x509.Certificate) caller {
	l.identified.Do(func() { l.client = l.cluster.identify(chain) })
	return l.client
}

func (s *Sandbox) listens(m *machine, port allocs.Port) bool {
	if s.faults.stopped || m.Stage != running || s.ctx.Err() != nil {
		return false
	}
	return port == nodePort ||
		port == curatorPort && m.Services.ConsensusMember && s.member(m.id) != nil ||
		port == kubernetesPort && m.Services.KubernetesController
}

func (s *Sandbox) isStale(l *link) bool {
	return l.life != l.machine.life || !s.listens(l.machine, l.port) || l.port == curatorPort && l.term != s.term
}

// dropsPackets is true while not even the end of a connection gets through.
func (s *Sandbox) dropsPackets(m *machine) bool {
	return (m.silenced || m.Stage == booting) && !s.faults.stopped && s.byAddress[m.Address] == m
}

func (s *Sandbox) dropStaleLinks(m *machine) {
	if s.dropsPackets(m) {
		return
	}
	for _, l := range s.links[m] {
		if s.isStale(l) {
			l.cut()
		}
	}
}

func (s *Sandbox) dropAllStaleLinks() {
	for m := range s.links {
		s.dropStaleLinks(m)
	}
}

// dial connects to a machine, or hangs while that is silent.
func (s *Sandbox) dial(ctx context.Context, m *machine, port allocs.Port) (l *link, err error) {
	ctx, cancel := context.WithTimeout(ctx, silenceTimeout)
	defer cancel()
	err = errUnreachable
	_ = s.await(ctx, func() bool { // At the timeout, it stays unreachable.
		switch {
		case m == nil:
		case m.silenced && s.dropsPackets(m):
			return false
		case s.listens(m, port):
			l, err = &link{machine: m, port: port, id: m.id, life: m.life, term: s.term, cluster: s.Cluster}, nil
		case m.Stage != off && m.Stage != booting:
			err = errRefused
		}
		return true
	})
	return l, err
}

// track has cut called if the link goes stale before ctx ends.
func (s *Sandbox) track(ctx context.Context, l *link, cut func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := l.machine
	l.cut, s.links[m] = cut, append(s.links[m], l)
	if s.isStale(l) && !s.dropsPackets(m) {
		cut()
	}
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.links[m] = slices.DeleteFunc(s.links[m], func(other *link) bool { return other == l }); len(s.links[m]) == 0 {
			delete(s.links, m)
		}
	})
}

// carry passes bytes between a client and a node's server until either ends, or the link is cut.
func (s *Sandbox) carry(ctx context.Context, l *link, client net.Conn, server *doorway) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := l.machine
	s.track(ctx, l, cancel)
	near, far := net.Pipe()
	defer func() { _ = near.Close() }()
	if server.admit(ctx, linkConn{far, l}) != nil {
		return
	}
	relay := func(to io.Writer, from io.Reader) {
		defer cancel()
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if s.await(ctx, func() bool { return !s.dropsPackets(m) }) != nil || err != nil || ctx.Err() != nil {
				return
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	s.workers.Go(func() { relay(near, client) })
	s.workers.Go(func() { relay(client, near) })
	<-ctx.Done()
}

type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) LocalAddr() net.Addr { return c.link }
