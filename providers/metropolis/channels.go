package metropolis

import (
	"context"
	"log/slog"

	"google.golang.org/grpc"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// Channels lead to a cluster without a network. A sandbox in this process has them.
type Channels interface {
	// LeaderConn reaches whichever node leads at the time of each call.
	LeaderConn() grpc.ClientConnInterface
	// MemberConn reaches one member's curator.
	MemberConn(id string) grpc.ClientConnInterface
	// NodeConn reaches one node's NodeManagement.
	NodeConn(id string) grpc.ClientConnInterface
}

// Over returns a client that calls through channels, with the usual retries. It has no credentials and cannot dial.
// It starts no goroutine, so it also runs on the virtual clock of testing/synctest.
func Over(channels Channels) *Client {
	idle := &Resolver{log: slog.New(slog.DiscardHandler)}
	idle.ctx, idle.stop = context.WithCancel(context.Background())
	idle.stop()
	leader := channels.LeaderConn()
	return &Client{
		resolver:   idle,
		channels:   heldLeader{channels, leader},
		management: apipb.NewManagementClient(leader),
		curator:    curatorpb.NewCuratorClient(leader),
		timeout:    DefaultTimeout,
	}
}

// heldLeader opens the leader's channel once.
type heldLeader struct {
	Channels
	leader grpc.ClientConnInterface
}

func (h heldLeader) LeaderConn() grpc.ClientConnInterface { return h.leader }

// term waits for a leader.
func (c *Client) term(ctx context.Context) (*term, error) {
	if c.channels == nil {
		return c.resolver.awaitLeader(ctx)
	}
	for ; ctx.Err() == nil; sleep(ctx, maxRetryDelay, nil) {
		if id, err := askForLeader(ctx, c.channels.LeaderConn()); err == nil {
			return &term{Leader: Leader{ID: id, Address: id}, ctx: context.Background(), end: func() {}}, nil
		}
	}
	return nil, &UnreachableError{Attempts: []Attempt{{Address: "this process", Cause: CauseNoLeader}}}
}

func askForLeader(ctx context.Context, curator grpc.ClientConnInterface) (id string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := curatorpb.NewCuratorLocalClient(curator).GetCurrentLeader(ctx, &curatorpb.GetCurrentLeaderRequest{})
	if err != nil {
		return "", err
	}
	answer, err := stream.Recv()
	return answer.GetLeaderNodeId(), err
}
