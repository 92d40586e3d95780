package metropolis_test

import (
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// scriptedLeader is a lone leader that reports no address, and whose Management
// calls go to a script. It serves recordings, and faults at an exact message.
func scriptedLeader(t *testing.T, script func(try int, stream grpc.ServerStream) error) (*metropolis.Client, *atomic.Int32) {
	p, key := newPKI(), newKey()
	certificate := p.sign(nodeTemplate(key), key.Public())
	id := certificate.Subject.CommonName
	tries := new(atomic.Int32)
	server := grpc.NewServer(
		grpc.Creds(credentials.NewServerTLSFromCert(&tls.Certificate{Certificate: [][]byte{certificate.Raw}, PrivateKey: key})),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			switch method, _ := grpc.MethodFromServerStream(stream); method {
			case curatorpb.CuratorLocal_GetCurrentLeader_FullMethodName:
				err := stream.SendMsg(&curatorpb.GetCurrentLeaderResponse{LeaderNodeId: id, ThisNodeId: id})
				<-stream.Context().Done()
				return err
			case curatorpb.Curator_GetConsensusStatus_FullMethodName:
				return stream.SendMsg(&curatorpb.GetConsensusStatusResponse{})
			}
			return script(int(tries.Add(1)), stream)
		}),
	)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return dial(t, metropolis.Config{Endpoints: []string{listener.Addr().String()}, Credentials: p.credentials()}), tries
}

func dial(t *testing.T, config metropolis.Config) *metropolis.Client {
	t.Helper()
	client, err := metropolis.Dial(t.Context(), config)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func sendRecordedNodes(stream grpc.ServerStream, count int) error {
	for _, response := range recordedCases()[0].Responses[:count] {
		node := &apipb.Node{}
		if err := errors.Join(proto.Unmarshal(must(hex.DecodeString(response.Hex)), node), stream.SendMsg(node)); err != nil {
			return err
		}
	}
	return nil
}

func TestNodesDescribesARecordedClusterAfterABrokenStream(t *testing.T) {
	client, _ := scriptedLeader(t, func(try int, stream grpc.ServerStream) error {
		if try == 1 {
			_ = sendRecordedNodes(stream, 2)
			return status.Error(codes.Unavailable, "lost etcd")
		}
		return sendRecordedNodes(stream, 6)
	})
	var got []string
	for _, n := range must(client.Nodes(t.Context(), "")) {
		got = append(got, fmt.Sprint(n.ID[11:15], " ", n.State, " ", n.Health, " ", n.ClusterState, " ", n.Roles, n.Labels, n.Endpoints, " ", n.Version, " ", len(n.BootID), n.HeartbeatAge == metropolis.Never))
	}
	want := []string{
		"0a49 up healthy home [KubernetesWorker] map[example.com/rack:r1 spare: zone:a] [127.0.77.11] 0.1.0-dev42.g8b9bf216 32 false",
		"0abf up healthy home [ConsensusMember] map[] [127.0.77.3] 0.1.0-dev42.g8b9bf216 32 false",
		"0f9f up healthy home [ConsensusMember] map[] [127.0.77.2] 0.1.0-dev42.g8b9bf216 32 false",
		"8f5c up healthy home [ConsensusMember KubernetesController] map[] [127.0.77.1] 0.1.0-dev42.g8b9bf216 32 false",
		"bae3 new unknown foreign [] map[zone:a] []  0 true",
		"ff2f up heartbeat-timeout split [] map[zone:b] [127.0.77.12] 0.1.0-dev42.g8b9bf216 32 true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNodesIsNeverPartial(t *testing.T) {
	client, _ := scriptedLeader(t, func(_ int, stream grpc.ServerStream) error {
		_ = sendRecordedNodes(stream, 2)
		return status.Error(codes.Internal, "broken")
	})
	if nodes, err := client.Nodes(t.Context(), ""); nodes != nil || status.Code(err) != codes.Internal {
		t.Errorf("got %d nodes and %v, want none and Internal", len(nodes), err)
	}
}

func TestRetries(t *testing.T) {
	const ok = codes.OK
	remove := func(ctx context.Context, c *metropolis.Client) error {
		return c.Delete(ctx, "n", metropolis.DeleteOptions{})
	}
	consensus := func(held bool) func(context.Context, *metropolis.Client) error {
		return func(ctx context.Context, c *metropolis.Client) error {
			return c.SetRoles(ctx, "n", map[entities.Role]bool{entities.ConsensusMember: held})
		}
	}
	unavailable := func(n int, then codes.Code) []codes.Code {
		return append(slices.Repeat([]codes.Code{codes.Unavailable}, n), then)
	}
	for _, c := range []struct {
		name    string
		call    func(context.Context, *metropolis.Client) error
		answers []codes.Code // the last repeats
		want    codes.Code
		tries   int32
	}{
		{"etcd trouble is sat out", remove, unavailable(6, ok), ok, 7},
		{"a follower's answer", remove, []codes.Code{codes.Unimplemented, ok}, ok, 2},
		{"a method that is missing", remove, []codes.Code{codes.Unimplemented}, codes.Unimplemented, 5},
		{"a failed read", remove, []codes.Code{codes.InvalidArgument, ok}, ok, 2},
		{"a refusal is final", remove, []codes.Code{codes.FailedPrecondition}, codes.FailedPrecondition, 1},
		{"a deletion whose answer was lost", remove, unavailable(1, codes.NotFound), ok, 2},
		{"a node that never was", remove, []codes.Code{codes.NotFound}, codes.NotFound, 1},
		{"a stuck learner", consensus(true), []codes.Code{codes.Unavailable}, codes.Unavailable, 5},
		{"a removal that worked in spite of its answer", consensus(false), unavailable(6, ok), ok, 7},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			client, tries := scriptedLeader(t, func(try int, stream grpc.ServerStream) error {
				if code := c.answers[min(try, len(c.answers))-1]; code != ok {
					return status.Error(code, "scripted")
				}
				return stream.SendMsg(&apipb.DeleteNodeResponse{})
			})
			err := c.call(t.Context(), client)
			if status.Code(err) != c.want || tries.Load() != c.tries || errors.Is(err, metropolis.ErrNodeNotFound) != (c.want == codes.NotFound) {
				t.Errorf("got %v after %d tries, want %v after %d", err, tries.Load(), c.want, c.tries)
			}
		})
	}
}

func TestRejectedCredentialsAreNotRetried(t *testing.T) {
	for _, code := range []codes.Code{codes.Unauthenticated, codes.PermissionDenied} {
		client, tries := scriptedLeader(t, func(int, grpc.ServerStream) error { return status.Error(code, "no") })
		_, err := client.RegisterTicket(t.Context())
		wantCause(t, err, metropolis.CauseNotOwner, must(client.Leader(t.Context())).Address)
		if tries.Load() != 1 {
			t.Errorf("%v was tried %d times", code, tries.Load())
		}
	}
}

func TestACallInFlightEndsWithItsContextOrClient(t *testing.T) {
	started := make(chan struct{}, 3)
	client, _ := scriptedLeader(t, func(_ int, stream grpc.ServerStream) error {
		started <- struct{}{}
		<-stream.Context().Done()
		return stream.Context().Err()
	})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-started; cancel() }()
	if _, err := client.Info(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}

	go func() { <-started; client.Close() }()
	if _, err := client.Info(t.Context()); !errors.Is(err, metropolis.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestALeaderThatNeverAnswersIsNamed(t *testing.T) {
	client, _ := scriptedLeader(t, func(_ int, stream grpc.ServerStream) error {
		<-stream.Context().Done()
		return stream.Context().Err()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := client.Info(ctx)
	wantCause(t, err, metropolis.CauseSilent, must(client.Leader(t.Context())).Address)
}

func wantCause(t *testing.T, err error, cause metropolis.Cause, parts ...string) {
	t.Helper()
	if unreachable, ok := errors.AsType[*metropolis.UnreachableError](err); !ok || unreachable.Cause() != cause {
		t.Fatalf("got %v, want the cause %q", err, cause)
	}
	wantError(t, err, append(parts, string(cause))...)
}
