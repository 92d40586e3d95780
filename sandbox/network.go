package sandbox

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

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

// A doorway is a listener whose connections come from within the process.
type doorway struct {
	arrivals chan net.Conn
	ctx      context.Context
	cancel   context.CancelFunc
}

func newDoorway(ctx context.Context) *doorway {
	d := &doorway{arrivals: make(chan net.Conn)}
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d
}

func (d *doorway) Addr() net.Addr { return &net.TCPAddr{} }
func (d *doorway) Close() error   { d.cancel(); return nil }

func (d *doorway) Accept() (net.Conn, error) {
	select {
	case conn := <-d.arrivals:
		return conn, nil
	case <-d.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (d *doorway) admit(ctx context.Context, conn net.Conn) error {
	select {
	case d.arrivals <- conn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// listen starts the nodes' servers and the proxy, on its former address if that is free.
func (s *Sandbox) listen(former string) error {
	_, port, _ := net.SplitHostPort(former)
	proxy, err := net.Listen("tcp4", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		if proxy, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return fmt.Errorf("starting the proxy: %w", err)
		}
	}
	s.proxy = proxy.Addr().String()

	// Each server runs until its listener closes, which is its only error.
	doors := map[allocs.Port]*doorway{kubernetesPort: newDoorway(s.ctx)}
	for _, port := range []allocs.Port{curatorPort, nodePort} {
		server := grpc.NewServer(
			grpc.Creds(credentials.NewTLS(s.serverTLS())),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
			grpc.UnaryInterceptor(s.interceptUnary), grpc.StreamInterceptor(s.interceptStream),
		)
		s.registerServices(port, server)
		door := newDoorway(s.ctx)
		doors[port] = door
		s.workers.Go(func() { _ = server.Serve(door); server.Stop() })
	}
	kubernetes := &http.Server{Handler: http.HandlerFunc(s.serveKubernetes), TLSConfig: s.serverTLS(), ErrorLog: log.New(io.Discard, "", 0)}
	door := doors[kubernetesPort]
	s.workers.Go(func() { _ = kubernetes.ServeTLS(door, "", ""); _ = kubernetes.Close() })
	s.workers.Go(func() { <-s.ctx.Done(); _ = proxy.Close() })
	s.workers.Go(func() {
		for {
			if client, err := proxy.Accept(); err == nil {
				s.workers.Go(func() { s.serveSOCKS(s.ctx, client, doors) })
			} else if sleep(s.ctx, 10*time.Millisecond) != nil { // It may only be out of descriptors.
				return
			}
		}
	})
	return nil
}
