package sandbox_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

func selfSigned(key ed25519.PrivateKey) tls.Certificate {
	template := &x509.Certificate{}
	template.Subject.CommonName = "owner"
	return tls.Certificate{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}, PrivateKey: key}
}

func TestAuthentication(t *testing.T) {
	s := start(t, sandbox.Options{Workers: 1})
	worker, owner := s.Workers()[0], s.OwnerCertificate()
	withCA, deleted := owner, must(s.NodeCertificate(worker))
	withCA.Certificate = append(slices.Clone(owner.Certificate), s.CA().Raw)
	check(t, deleteNode(t, s, worker))
	for name, c := range map[string]struct {
		certificate  tls.Certificate
		read, others codes.Code
	}{
		"the owner":               {owner, codes.OK, codes.OK},
		"a deleted node":          {deleted, codes.OK, codes.PermissionDenied},
		"no certificate":          {tls.Certificate{}, codes.Unauthenticated, codes.Unauthenticated},
		"a chain":                 {withCA, codes.Unauthenticated, codes.Unauthenticated},
		"self-signed":             {selfSigned(owner.PrivateKey.(ed25519.PrivateKey)), codes.Unauthenticated, codes.Unauthenticated},
		"another cluster's owner": {start(t, sandbox.Options{}).OwnerCertificate(), codes.Unauthenticated, codes.Unauthenticated},
	} {
		conn := dial(t, s, s.Leader(), allocs.PortCuratorService, c.certificate)
		wantCode(t, name+" reads", errorOf(getNodes(t.Context(), conn, "")), c.read)
		wantCode(t, name+" asks for the ticket", errorOf(apipb.NewManagementClient(conn).GetRegisterTicket(t.Context(), &apipb.GetRegisterTicketRequest{})), c.others)
		logs := apipb.NewNodeManagementClient(dial(t, s, s.Leader(), allocs.PortNodeManagement, c.certificate))
		wantCode(t, name+" reads logs", errorOf(collect(logs.Logs(t.Context(), &apipb.LogsRequest{BacklogMode: apipb.LogsRequest_BACKLOG_MODE_ALL}))), c.others)
	}
}

func TestProxyReachesOnlyNodes(t *testing.T) {
	s := start(t, sandbox.Options{Workers: 1})
	connect := func(address string) error {
		conn, err := viaProxy(s)(t.Context(), "tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	}
	outside := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = outside.Close() }()
	wantError(t, connect(outside.Addr().String()), "host unreachable")

	worker := node(s, s.Workers()[0])
	check(t, connect(allocs.PortNodeManagement.On(worker.Address)))
	wantError(t, connect(allocs.PortCuratorService.On(worker.Address)), "refused")
	wantError(t, connect(allocs.PortKubernetesAPIWrapped.On(worker.Address)), "refused")

	api := allocs.PortKubernetesAPIWrapped.On("api." + s.DNS().Zone())
	wantError(t, connect(api), "host unreachable")
	check(t, s.DNS().Add("api 60 A "+s.Endpoints()[0]))
	check(t, connect(api))
	s.Stop()
	wantError(t, connect(api), "refused")
	s.Resume()
	check(t, connect(api))
	check(t, s.PowerOff(worker.ID))
	wantError(t, connect(allocs.PortNodeManagement.On(worker.Address)), "host unreachable")
}

func TestSilenceHoldsPackets(t *testing.T) {
	s := start(t, sandbox.Options{Workers: 1})
	id := s.Workers()[0]
	ask := func(conn *grpc.ClientConn, patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return errorOf(collect(apipb.NewNodeManagementClient(conn).Logs(ctx, &apipb.LogsRequest{BacklogMode: apipb.LogsRequest_BACKLOG_MODE_ALL})))
	}
	open, fresh := dial(t, s, id, allocs.PortNodeManagement, s.OwnerCertificate()), dial(t, s, id, allocs.PortNodeManagement, s.OwnerCertificate())
	check(t, ask(open, time.Minute))
	check(t, s.Silence(id))
	wantCode(t, "on an open connection", ask(open, 200*time.Millisecond), codes.DeadlineExceeded)
	wantCode(t, "on a new one", ask(fresh, 200*time.Millisecond), codes.DeadlineExceeded)
	want(t, "calls that got through", s.Calls()["Logs"], 1)
	check(t, s.Unsilence(id))
	check(t, ask(open, time.Minute))
	check(t, ask(fresh, time.Minute))
}

func TestNewLeaderCutsStreams(t *testing.T) {
	s := start(t, sandbox.Options{})
	old := dialLeader(t, s)
	follower := curatorpb.NewCuratorLocalClient(dial(t, s, followers(s)[0], allocs.PortCuratorService, tls.Certificate{}))
	stream := must(follower.GetCurrentLeader(t.Context(), &curatorpb.GetCurrentLeaderRequest{}))
	must(stream.Recv())
	check(t, s.MoveLeader(""))
	wantCode(t, "the stream", errorOf(stream.Recv()), codes.Unavailable)
	wantCode(t, "the old leader", errorOf(getNodes(t.Context(), old, "")), codes.Unimplemented)
	must(getNodes(t.Context(), dialLeader(t, s), ""))
}

func TestFromNothing(t *testing.T) {
	s := start(t, sandbox.Options{Empty: true})
	ownerKey, _ := sandbox.NewKey()
	otherKey, _ := sandbox.NewKey()
	bootstrap := &apipb.NodeParameters_ClusterBootstrap{OwnerPublicKey: ownerKey[32:], InitialClusterConfiguration: &commonpb.ClusterConfiguration{}}
	boot := func() (string, error) {
		return s.Boot(must(proto.Marshal(&apipb.NodeParameters{Cluster: &apipb.NodeParameters_ClusterBootstrap_{ClusterBootstrap: bootstrap}})), sandbox.Machine{})
	}
	endpoints := s.Endpoints()
	wantError(t, errorOf(s.Boot([]byte("{}"), sandbox.Machine{})), "not a binary")
	wantError(t, errorOf(boot()), "TPM mode")
	bootstrap.InitialClusterConfiguration = nil
	first := must(boot())
	want(t, "the first node", []any{s.Leader(), node(s, first).Roles, s.Endpoints()},
		[]any{first, sandbox.Roles{ConsensusMember: true, KubernetesController: true}, endpoints})
	wantError(t, errorOf(boot()), "already has a cluster")

	escrow := func(certificate tls.Certificate, name string, key ed25519.PrivateKey) ([]*apipb.EscrowResponse, error) {
		stream := must(apipb.NewAAAClient(dial(t, s, first, allocs.PortCuratorService, certificate)).Escrow(t.Context()))
		check(t, stream.Send(&apipb.EscrowRequest{Parameters: &apipb.EscrowRequest_Parameters{RequestedIdentityName: name, PublicKey: key[32:]}}))
		return collect(stream, nil)
	}
	wantCode(t, "another name", errorOf(escrow(selfSigned(ownerKey), "admin", ownerKey)), codes.Unimplemented)
	wantCode(t, "another's key", errorOf(escrow(selfSigned(otherKey), "owner", ownerKey)), codes.Unimplemented)
	wantCode(t, "not the owner", errorOf(escrow(selfSigned(otherKey), "owner", otherKey)), codes.PermissionDenied)
	owner := tls.Certificate{Certificate: [][]byte{must(escrow(selfSigned(ownerKey), "owner", ownerKey))[0].EmittedCertificate}, PrivateKey: ownerKey}
	needed, err := escrow(owner, "owner", ownerKey)
	wantCode(t, "with the issued certificate", err, codes.Unauthenticated)
	want(t, "needed proofs", len(needed[0].Needed), 1)

	management := apipb.NewManagementClient(dial(t, s, first, allocs.PortCuratorService, owner))
	info := must(management.GetClusterInfo(t.Context(), &apipb.GetClusterInfoRequest{}))
	ticket := must(management.GetRegisterTicket(t.Context(), &apipb.GetRegisterTicketRequest{})).Ticket
	type register = apipb.NodeParameters_ClusterRegister
	join := func(hardware sandbox.Machine, alter func(*register)) (string, error) {
		parameters := &register{ClusterDirectory: proto.CloneOf(info.ClusterDirectory), RegisterTicket: ticket, CaCertificate: info.CaCertificate,
			Labels: &commonpb.NodeLabels{Pairs: []*commonpb.NodeLabels_Pair{{Key: "rack", Value: "7"}, {Key: "-"}}}}
		alter(parameters)
		return s.Boot(must(proto.Marshal(&apipb.NodeParameters{Cluster: &apipb.NodeParameters_ClusterRegister_{ClusterRegister: parameters}})), hardware)
	}
	wantError(t, errorOf(join(sandbox.Machine{}, func(p *register) { p.ClusterDirectory.Nodes[0].Addresses = nil })), "no address")
	must(join(sandbox.Machine{NoTPM: true}, func(*register) {}))
	must(join(sandbox.Machine{}, func(p *register) { p.RegisterTicket = ticket[2:] }))
	must(join(sandbox.Machine{}, func(p *register) { p.ClusterDirectory.Nodes[0].Addresses[0].Host = "127.77.9.9" }))
	want(t, "nodes after three that cannot register", len(s.Nodes()), 1)
	joined := node(s, must(join(sandbox.Machine{}, func(*register) {})))
	want(t, "the newcomer", []any{joined.State, joined.Labels}, []any{stateNew, map[string]string{"rack": "7"}})
}
