package sandbox

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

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
