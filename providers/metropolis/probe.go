package metropolis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// idleDelay spares endpoints that are no members while the cluster has a leader.
const idleDelay = 10 * time.Second

// probe keeps asking one address who leads. Resolver.mu guards its fields.
type probe struct {
	address string
	stop    context.CancelFunc

	conn        *grpc.ClientConn // set while an answer stands
	claim       *term            // set if that answer is "I do"
	namedLeader string           // the address in a follower's last answer
	outcome     Attempt          // what to report if no leader is found
	askedAt     time.Time
	answered    bool // at any time
}

func (r *Resolver) startProbe(address string) *probe {
	ctx, stop := context.WithCancel(r.ctx)
	p := &probe{address: address, stop: stop, askedAt: time.Now(), outcome: Attempt{Address: address, Cause: CauseSilent}}
	r.running.Go(func() {
		delays := retryDelays()
		for ctx.Err() == nil {
			failure := r.ask(ctx, p)
			r.update(func() {
				if p.conn != nil {
					delays.Reset()
				}
				if failure.Cause != p.outcome.Cause && ctx.Err() == nil {
					r.log.Debug("no leader at address", "address", address, "cause", failure.Cause, "error", failure.Err)
				}
				p.conn, p.claim, p.outcome = nil, nil, failure
			})
			sleep(ctx, delays.NextBackOff(), nil)
			if idle, changed := r.canIdle(address); idle {
				sleep(ctx, idleDelay, changed)
			}
			r.mu.Lock()
			p.askedAt = time.Now()
			r.mu.Unlock()
		}
	})
	return p
}

func (r *Resolver) canIdle(address string) (bool, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.probes[address]
	answeredBefore := p != nil && p.answered
	return r.term != nil && !answeredBefore && !slices.Contains(slices.Collect(maps.Values(r.members)), address), r.changed
}

// ask follows one GetCurrentLeader stream, and returns why it ended.
func (r *Resolver) ask(ctx context.Context, p *probe) Attempt {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	firstAnswer := time.AfterFunc(connectTimeout, func() { hangUp(context.DeadlineExceeded) })
	defer firstAnswer.Stop()

	if err := r.fetchCA(ctx, p.address); err != nil {
		return failedConnection(p.address, err)
	}
	conn, err := r.dialer.connect(ctx, p.address, r.credentials.Load().tlsConfig(anyNode), curatorKeepalive)
	if err != nil {
		return failedConnection(p.address, err)
	}
	defer func() { _ = conn.Close() }()

	stream, err := curatorpb.NewCuratorLocalClient(conn).GetCurrentLeader(ctx, &curatorpb.GetCurrentLeaderRequest{})
	for err == nil {
		var answer *curatorpb.GetCurrentLeaderResponse
		if answer, err = stream.Recv(); err == nil {
			firstAnswer.Stop()
			r.update(func() { r.accept(ctx, func() { hangUp(nil) }, p, conn, answer) })
		}
	}
	if status.Code(err) == codes.Unimplemented {
		return Attempt{Address: p.address, Cause: CauseHandshake, Err: errors.New("a node answers, but this is not its curator's port")}
	}
	return Attempt{Address: p.address, Cause: CauseNoLeader, Err: errors.New(status.Convert(err).Message())}
}

// accept records an answer, which stands until its stream's ctx ends.
func (r *Resolver) accept(ctx context.Context, hangUp context.CancelFunc, p *probe, conn *grpc.ClientConn, answer *curatorpb.GetCurrentLeaderResponse) {
	if ctx.Err() != nil {
		return
	}
	id := answer.GetLeaderNodeId()
	p.conn, p.namedLeader, p.answered = conn, "", true
	switch {
	case id != "" && id == answer.GetThisNodeId():
		if p.claim == nil {
			p.claim = &term{Leader: Leader{ID: id, Address: p.address}, ctx: ctx, end: hangUp, membersLearned: make(chan struct{})}
		}
		for _, rival := range r.probes {
			if rival.claim != nil && rival.claim.ID != id {
				rival.claim.end()
			}
		}
	case p.claim != nil:
		hangUp() // it has stepped down
	default:
		p.namedLeader = curatorAddress(answer.GetLeaderHost(), answer.GetLeaderPort())
		p.outcome = Attempt{Address: p.address, Cause: CauseNoLeader, Err: fmt.Errorf("it follows %s at %q", id, p.namedLeader)}
		// The named node leads now, so an older attempt that has not heard so is stuck.
		if named := r.probes[p.namedLeader]; named != nil && named.claim == nil && time.Since(named.askedAt) > time.Second {
			named.stop()
			delete(r.probes, named.address)
		}
	}
}

// fetchCA completes credentials that came without a CA. The server cannot be
// verified yet, so it is shown no certificate, and its answer has to prove itself.
func (r *Resolver) fetchCA(ctx context.Context, address string) error {
	partial := r.credentials.Load()
	if partial.ca != nil {
		return nil
	}
	ca, err := r.dialer.offeredCA(ctx, address)
	if err != nil {
		return err
	}
	complete, err := partial.withCA(ca)
	if err != nil {
		return err
	}
	if err := complete.checkFingerprint(r.pinnedCA); err != nil {
		return err
	}
	r.credentials.CompareAndSwap(partial, complete)
	return nil
}

// curatorAddress returns "" for a node that has reported no address.
func curatorAddress(host string, port int32) string {
	if host == "" {
		return ""
	}
	if port == 0 {
		return allocs.PortCuratorService.On(host)
	}
	return allocs.Port(port).On(host)
}

func retryDelays() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: minRetryDelay, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: maxRetryDelay}
}

// sleep returns early if ctx ends or wake is closed.
func sleep(ctx context.Context, delay time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(delay):
	case <-wake:
	case <-ctx.Done():
	}
}
