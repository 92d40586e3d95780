// Package metropolis is a client for Metropolis clusters. It finds the leader
// from any one member, follows it, and retries what is safe to retry.
//
// Use [Dial] or [Connect] for a [Client], or a [Resolver] for a bare gRPC channel.
package metropolis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"google.golang.org/grpc"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// DefaultTimeout is twice the longest election seen on a real cluster.
const DefaultTimeout = 30 * time.Second

const (
	// membersWait bounds Dial's wait for the members' addresses, which a deleted member can hold up.
	membersWait = time.Second
	// maxNodeMessage leaves room for a log's backlog, which passes gRPC's default of 4 MiB.
	maxNodeMessage = 256 << 20
)

// Config says how to reach a cluster.
type Config struct {
	// Endpoints are addresses of consensus members, in any form that ParseAddress
	// takes. One that works is enough.
	Endpoints []string
	// Proxy is a SOCKS5 proxy for every connection, or empty.
	Proxy string
	// Credentials are required.
	Credentials *Credentials
	// CAFingerprint, if set, is the only CA to accept.
	CAFingerprint string
	// Logger hears of changes of leader, and at debug level of retries. Nil is silent.
	Logger *slog.Logger
	// Timeout bounds Dial and each call, retries included. Zero means DefaultTimeout.
	Timeout time.Duration
}

// Client calls a cluster's leader as its owner. It is safe for concurrent use.
// A call that cannot reach the leader fails with an *UnreachableError; a
// refusal keeps its gRPC code, for status.Code.
type Client struct {
	resolver   *Resolver
	conn       *grpc.ClientConn
	channels   Channels // in place of the two above, without a network
	management apipb.ManagementClient
	curator    curatorpb.CuratorClient
	timeout    time.Duration
}

// Dial returns once it has found the leader. ctx bounds only that; the client lives until Close.
func Dial(ctx context.Context, config Config) (*Client, error) {
	if len(config.Endpoints) == 0 {
		return nil, errors.New("a Metropolis connection needs an endpoint: the address of a consensus member")
	}
	resolver, err := NewResolver(config)
	if err != nil {
		return nil, err
	}
	conn, err := resolver.Dial(grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	if err != nil {
		resolver.Close()
		return nil, err
	}
	conn.Connect()
	c := &Client{
		resolver:   resolver,
		conn:       conn,
		management: apipb.NewManagementClient(conn),
		curator:    curatorpb.NewCuratorClient(conn),
		timeout:    cmp.Or(config.Timeout, DefaultTimeout),
	}
	first, err := c.awaitLeader(ctx)
	if err != nil {
		c.Close()
		return nil, err
	}
	// From here on, the client survives the loss of the only endpoint it was given.
	sleep(ctx, membersWait, first.membersLearned)
	return c, nil
}

// Close ends the client's connections and goroutines. Calls fail with ErrClosed from then on.
func (c *Client) Close() {
	c.resolver.Close()
	if c.conn != nil {
		_ = c.conn.Close() // fails only when repeated
	}
}

// Credentials returns the client's credentials, which always have their CA.
func (c *Client) Credentials() *Credentials { return c.resolver.credentials.Load() }

// Proxy returns the SOCKS5 proxy's host:port, or "" without one.
func (c *Client) Proxy() string { return c.resolver.dialer.proxyAddress }

// AddEndpoint adds an address at which to look for the leader.
func (c *Client) AddEndpoint(endpoint string) error { return c.resolver.AddEndpoint(endpoint) }

// Leader returns the node that last claimed to lead, waiting out an election.
func (c *Client) Leader(ctx context.Context) (Leader, error) {
	current, err := c.awaitLeader(ctx)
	if err != nil {
		return Leader{}, err
	}
	return current.Leader, nil
}

func (c *Client) awaitLeader(parent context.Context) (*term, error) {
	ctx, cancel := context.WithTimeout(parent, c.timeout)
	defer cancel()
	current, err := c.term(ctx)
	if err != nil {
		return nil, blameContext(parent, err)
	}
	return current, nil
}

// DialContext opens a TCP connection the way the client does: through its proxy, if it has one.
func (c *Client) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if c.resolver.ctx.Err() != nil {
		return nil, ErrClosed
	}
	return c.resolver.dialer.DialContext(ctx, network, address)
}

// DialNode makes one attempt to connect to a node's NodeManagement service.
// The channel only ever talks to that node: another one at its address gives a
// *WrongNodeError. The caller closes the channel.
func (c *Client) DialNode(ctx context.Context, node entities.Node) (*grpc.ClientConn, error) {
	return c.dialNode(ctx, node, allocs.PortNodeManagement)
}

func (c *Client) dialNode(parent context.Context, node entities.Node, port allocs.Port) (*grpc.ClientConn, error) {
	switch {
	case c.resolver.ctx.Err() != nil:
		return nil, ErrClosed
	case node.ID == "":
		return nil, errors.New("cannot connect to a node without its id")
	case len(node.Endpoints) == 0:
		return nil, fmt.Errorf("node %s has reported no address", node.ID)
	}
	ctx, cancel := context.WithTimeout(parent, min(c.timeout, connectTimeout))
	defer cancel()
	address := port.On(node.Endpoints[0].Host())
	config := c.Credentials().tlsConfig(node.ID)
	conn, err := c.resolver.dialer.connect(ctx, address, config, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxNodeMessage)))
	if err != nil {
		return nil, fmt.Errorf("node %s: %w", node.ID, blameContext(parent, c.resolver.dialer.unreachable(failedConnection(address, err))))
	}
	return conn, nil
}
