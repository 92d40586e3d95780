package metropolis

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/resolver"

	"github.com/metrostate-io/metrostate/entities"
)

// Target is the gRPC name of a cluster's leader.
const Target = "metropolis:///control"

// Resolver is a gRPC resolver.Builder that points channels at the leader.
//
// It asks every candidate address who leads, all at once, and keeps each
// stream open. Candidates are the endpoints, the consensus members, and any
// address that a follower names. A channel is only ever pointed at an address
// where a node has said that it leads itself, and the latest such claim wins.
// So a silent address delays nothing, an address that the leader reports
// wrongly is not used, and a frozen leader is left once its successor speaks.
type Resolver struct {
	dialer      dialer
	log         *slog.Logger
	pinnedCA    string
	credentials atomic.Pointer[Credentials]

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	endpoints  map[string]bool
	members    map[string]string // node id to address
	probes     map[string]*probe // by address
	term       *term             // nil without a leader
	leaderLost time.Time
	changed    chan struct{} // closed and replaced when the term or the members change
}

// NewResolver starts looking for the leader, and does not wait for it.
// config.Endpoints may be empty if AddEndpoint follows.
func NewResolver(config Config) (*Resolver, error) {
	if config.Credentials == nil || config.Credentials.key == nil {
		return nil, ErrNoCredentials
	}
	r := &Resolver{
		log:       cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		endpoints: map[string]bool{},
		members:   map[string]string{},
		probes:    map[string]*probe{},
		changed:   make(chan struct{}),
	}
	r.credentials.Store(config.Credentials)
	var err error
	if config.CAFingerprint != "" {
		if r.pinnedCA, err = entities.ParseFingerprint(config.CAFingerprint); err != nil {
			return nil, err
		}
	}
	if err := config.Credentials.checkFingerprint(r.pinnedCA); err != nil {
		return nil, err
	}
	if r.dialer, err = newDialer(config.Proxy); err != nil {
		return nil, err
	}
	for _, endpoint := range config.Endpoints {
		address, err := ParseAddress(endpoint)
		if err != nil {
			return nil, err
		}
		r.endpoints[address] = true
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.update(func() {})
	return r, nil
}

// AddEndpoint adds an address to ask, for as long as the resolver runs.
func (r *Resolver) AddEndpoint(endpoint string) error {
	address, err := ParseAddress(endpoint)
	if err != nil {
		return err
	}
	if r.ctx.Err() != nil {
		return ErrClosed
	}
	r.update(func() { r.endpoints[address] = true })
	return nil
}

// Close ends the resolver's connections and goroutines, and waits for them.
// Its channels fail from then on; their owners still have to close them.
func (r *Resolver) Close() {
	r.update(r.stop)
	r.running.Wait()
}

// Dial returns a channel to whichever node leads, verified and through the
// proxy. Calls in flight fail with Unavailable as soon as their leader is
// replaced. So do calls during an election, unless they set grpc.WaitForReady.
func (r *Resolver) Dial(options ...grpc.DialOption) (*grpc.ClientConn, error) {
	if r.ctx.Err() != nil {
		return nil, ErrClosed
	}
	// The CA may arrive later than this call, but always before a leader does.
	config := r.credentials.Load().tlsConfig(anyNode)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		_, err := r.credentials.Load().VerifyNode(state.PeerCertificates, state.ServerName)
		return err
	}
	return grpc.NewClient(Target, append([]grpc.DialOption{
		grpc.WithResolvers(r),
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithContextDialer(r.dialLeader),
		curatorKeepalive,
		quickReconnect,
	}, options...)...)
}

// dialLeader ties a connection to the current term. Left to itself, gRPC would
// let calls on a frozen leader hang until the keepalive fails.
func (r *Resolver) dialLeader(ctx context.Context, address string) (net.Conn, error) {
	current, _ := r.current()
	if current == nil || current.Address != address {
		return nil, fmt.Errorf("%s no longer leads", address)
	}
	conn, err := r.dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		context.AfterFunc(current.ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// Scheme implements resolver.Builder.
func (r *Resolver) Scheme() string { return "metropolis" }

// Build implements resolver.Builder. Most callers want Dial.
func (r *Resolver) Build(target resolver.Target, channel resolver.ClientConn, options resolver.BuildOptions) (resolver.Resolver, error) {
	if target.URL.String() != Target {
		return nil, fmt.Errorf("%w, not %s", ErrWrongTarget, target.URL.Redacted())
	}
	if options.DialCreds == nil || options.DialCreds.Info().SecurityProtocol != "tls" {
		return nil, ErrNoCredentials
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithCancel(r.ctx)
	r.running.Go(func() { r.feed(ctx, channel) })
	return subscription(cancel), nil
}

// feed tells one channel about each change of leader.
func (r *Resolver) feed(ctx context.Context, channel resolver.ClientConn) {
	// UpdateState's error only repeats that a list is empty.
	var told *term
	for ctx.Err() == nil {
		current, changed := r.current()
		if current != told {
			var state resolver.State
			if current != nil {
				state.Addresses = []resolver.Address{{Addr: current.Address, ServerName: current.ID}}
			}
			_ = channel.UpdateState(state)
			told = current
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if r.ctx.Err() != nil {
		_ = channel.UpdateState(resolver.State{})
		channel.ReportError(ErrClosed)
	}
}

type subscription context.CancelFunc

// ResolveNow has nothing to do: the resolver hears of changes as they happen.
func (subscription) ResolveNow(resolver.ResolveNowOptions) {}

func (cancel subscription) Close() { cancel() }
