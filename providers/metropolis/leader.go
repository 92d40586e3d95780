package metropolis

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// refusalGrace covers a curator that restarts its listener.
	refusalGrace = 1500 * time.Millisecond
	// electionTime is how long a cluster can be without a leader and yet be well.
	electionTime = 15 * time.Second
)

// Leader is the node that serves a cluster's Management calls.
type Leader struct {
	ID      string
	Address string // where we reach it, which need not be the address it reports
}

// term lasts as long as one node's claim to lead, made on one stream.
type term struct {
	Leader
	ctx            context.Context
	end            context.CancelFunc
	membersLearned chan struct{}
}

// current returns the term, if any, and a channel that is closed at the next change.
func (r *Resolver) current() (*term, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term == nil || r.term.ctx.Err() != nil {
		return nil, r.changed
	}
	return r.term, r.changed
}

// update makes a change under the lock, then brings the term and the probes in line with it.
func (r *Resolver) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if r.ctx.Err() != nil {
		return
	}
	r.chooseLeader()
	r.syncProbes()
}

func (r *Resolver) announceChange() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// chooseLeader keeps a term that lasts. Otherwise it takes any claim that
// stands: accept has ended those of all but the latest claimant.
func (r *Resolver) chooseLeader() {
	if r.term != nil {
		if r.term.ctx.Err() == nil {
			return
		}
		r.log.Info("lost the leader", "node", r.term.ID, "address", r.term.Address)
		r.term, r.leaderLost = nil, time.Now()
		r.announceChange()
	}
	for _, p := range r.probes {
		if claim := p.claim; claim != nil && claim.ctx.Err() == nil {
			r.log.Info("found the leader", "node", claim.ID, "address", claim.Address)
			r.term = claim
			conn := p.conn
			r.running.Go(func() { r.followMembers(claim, conn) })
			r.announceChange()
			return
		}
	}
}

func (r *Resolver) syncProbes() {
	wanted := maps.Clone(r.endpoints)
	for _, address := range r.members {
		wanted[address] = true
	}
	for _, p := range r.probes {
		if p.namedLeader != "" && (r.term == nil || p.conn != nil) {
			wanted[p.namedLeader] = true
		}
	}
	if r.term != nil {
		wanted[r.term.Address] = true
	}
	for address, p := range r.probes {
		if !wanted[address] {
			p.stop()
			delete(r.probes, address)
		}
	}
	for address := range wanted {
		if r.probes[address] == nil {
			r.probes[address] = r.startProbe(address)
		}
	}
}

// awaitLeader waits for a term until ctx ends, or until waiting is pointless.
func (r *Resolver) awaitLeader(ctx context.Context) (*term, error) {
	review := time.NewTicker(50 * time.Millisecond)
	defer review.Stop()
	for lastHope := time.Now(); ; {
		if r.ctx.Err() != nil {
			return nil, ErrClosed
		}
		current, changed := r.current()
		if current != nil {
			return current, nil
		}
		failure, electing := r.diagnose()
		if electing || failure.has(CauseSilent, CauseNoLeader) {
			lastHope = time.Now()
		}
		if ctx.Err() != nil || failure.hasOnly(CauseWrongCA) || time.Since(lastHope) > refusalGrace {
			return nil, failure
		}
		select {
		case <-changed:
		case <-review.C:
		case <-ctx.Done():
		}
	}
}

// diagnose explains why there is no leader. electing is set while the loss of
// the last one is recent: members close their port until they know the next.
func (r *Resolver) diagnose() (failure *UnreachableError, electing bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	failure = r.dialer.unreachable()
	for _, address := range slices.Sorted(maps.Keys(r.probes)) {
		failure.Attempts = append(failure.Attempts, r.probes[address].outcome)
	}
	return failure, time.Since(r.leaderLost) < electionTime && !failure.hasOnly(CauseProxyDown)
}
