package sandbox_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/net/proxy"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

const (
	stateNew     = commonpb.NodeState_NODE_STATE_NEW
	stateStandby = commonpb.NodeState_NODE_STATE_STANDBY
	stateUp      = commonpb.NodeState_NODE_STATE_UP
)

func start(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	s, err := sandbox.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func wantCode(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Fatalf("%s: got %v, want %v", what, err, want)
	}
}

func node(s *sandbox.Sandbox, id string) sandbox.Node {
	n, _ := s.Node(id)
	return n
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func viaProxy(s *sandbox.Sandbox) func(ctx context.Context, network, address string) (net.Conn, error) {
	return must(proxy.SOCKS5("tcp", s.Proxy(), nil, proxy.Direct)).(proxy.ContextDialer).DialContext
}

// clientTLS verifies a node in the standard way, and presents the certificate, if any, whatever the server asks for.
func clientTLS(s *sandbox.Sandbox, id string, certificate tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(s.CA())
	return &tls.Config{RootCAs: roots, ServerName: id,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }}
}

func dial(t *testing.T, s *sandbox.Sandbox, id string, port allocs.Port, certificate tls.Certificate) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+port.On(node(s, id).Address),
		grpc.WithTransportCredentials(credentials.NewTLS(clientTLS(s, id, certificate))),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return viaProxy(s)(ctx, "tcp", address) }))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func dialLeader(t *testing.T, s *sandbox.Sandbox) *grpc.ClientConn {
	return dial(t, s, s.Leader(), allocs.PortCuratorService, s.OwnerCertificate())
}

func collect[T any](stream interface{ Recv() (*T, error) }, err error) (messages []*T, _ error) {
	for err == nil {
		var message *T
		if message, err = stream.Recv(); err == nil {
			messages = append(messages, message)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return messages, err
}

func getNodes(ctx context.Context, conn grpc.ClientConnInterface, filter string) ([]*apipb.Node, error) {
	return collect(apipb.NewManagementClient(conn).GetNodes(ctx, &apipb.GetNodesRequest{Filter: filter}))
}
