package sandbox_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/proxy"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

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

// simulate runs a test on a virtual clock, against an in-process sandbox as slow as a real cluster.
func simulate(t *testing.T, options sandbox.Options, test func(*testing.T, *sandbox.Sandbox)) {
	options.InProcess = true
	if options.Timing == (sandbox.Timing{}) {
		options.Timing = sandbox.RealTiming()
	}
	synctest.Test(t, func(t *testing.T) { test(t, start(t, options)) })
}

// pass lets virtual time go by.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error about %q", err, text)
	}
}

func followers(s *sandbox.Sandbox) (ids []string) {
	for _, n := range s.Nodes() {
		if n.Voter && n.ID != s.Leader() {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// anyTest is a *testing.T or a *rapid.T.
type anyTest interface{ Context() context.Context }

func manage(s *sandbox.Sandbox) apipb.ManagementClient {
	return apipb.NewManagementClient(s.LeaderConn())
}

func approve(t anyTest, s *sandbox.Sandbox, id string) error {
	return errorOf(manage(s).ApproveNode(t.Context(), &apipb.ApproveNodeRequest{Pubkey: node(s, id).PublicKey}))
}

func setConsensus(t anyTest, s *sandbox.Sandbox, id string, member bool) error {
	return errorOf(manage(s).UpdateNodeRoles(t.Context(),
		&apipb.UpdateNodeRolesRequest{Node: &apipb.UpdateNodeRolesRequest_Id{Id: id}, ConsensusMember: &member}))
}

func setController(t anyTest, s *sandbox.Sandbox, id string, controller bool) error {
	return errorOf(manage(s).UpdateNodeRoles(t.Context(),
		&apipb.UpdateNodeRolesRequest{Node: &apipb.UpdateNodeRolesRequest_Id{Id: id}, KubernetesController: &controller}))
}

func deleteNode(t *testing.T, s *sandbox.Sandbox, id string) error {
	return errorOf(manage(s).DeleteNode(t.Context(), &apipb.DeleteNodeRequest{
		Node:                          &apipb.DeleteNodeRequest_Id{Id: id},
		SafetyBypassHasRoles:          &apipb.DeleteNodeRequest_SafetyBypassHasRoles{},
		SafetyBypassNotDecommissioned: &apipb.DeleteNodeRequest_SafetyBypassNotDecommissioned{},
	}))
}

func synchronize(rule string) *apipb.ConfigureClusterRequest {
	return &apipb.ConfigureClusterRequest{
		UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"kubernetes.node_labels_to_synchronize"}},
		NewConfig: &commonpb.ClusterConfiguration{Kubernetes: &commonpb.ClusterConfiguration_Kubernetes{
			NodeLabelsToSynchronize: []*commonpb.ClusterConfiguration_Kubernetes_NodeLabelsToSynchronize{{Regexp: rule}},
		}},
	}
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
