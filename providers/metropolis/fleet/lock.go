package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/metrostate-io/metrostate/providers/kube"
)

const (
	// leaseDuration outlasts an election, and the time for which a node that a killed run restarted still seems healthy.
	leaseDuration = 20 * time.Second
	// longestRestart is how long a lock that a killed run left behind excuses a node that is down.
	longestRestart = 15 * time.Minute
	// restartDelay is a little longer than a node goes on answering after it has accepted a restart.
	restartDelay = 2500 * time.Millisecond
)

// EnvLeaseOptional is the environment variable with which a user sets [Run.LeaseOptional].
const EnvLeaseOptional = "METROSTATE_LEASE_OPTIONAL"

var errStale = errors.New("the cluster must be read again under its lock")

// A lock is the right to restart nodes and change the membership. Where Kubernetes runs, it holds across stacks.
type lock struct {
	fleet        *Fleet
	run          Run
	lease        *kube.Lease // nil while no controller runs
	stopRenewing func()
	// waived says that Kubernetes did not answer, and the run goes on without it.
	waived bool
	// quietAt is when every node that was told to restart will have gone down. The next holder can see that.
	quietAt time.Time
}

func (f *Fleet) lease(holder string) *kube.Lease {
	return &kube.Lease{Client: f.kube.api, Namespace: "kube-system", Name: "metrostate-fleet", Holder: holder, Duration: leaseDuration}
}

// lock waits for the lock. What was read before then is forgotten.
func (f *Fleet) lock(ctx context.Context, run Run) (*lock, error) {
	if len(f.disrupting) > 0 {
		run.Progress("waiting for another unit to finish with the nodes")
	}
	select {
	case f.disrupting <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l := &lock{fleet: f, run: run, stopRenewing: func() {}}
	if err := l.acquire(ctx); err != nil {
		l.release(ctx)
		return nil, fmt.Errorf("taking the cluster's lock: %w", err)
	}
	f.Forget()
	f.kube.forgetCordons()
	return l, nil
}

func (l *lock) acquire(ctx context.Context) error {
	if _, err := l.fleet.reread(ctx); err != nil {
		return err
	}
	if !l.lacksLease() {
		// Nothing says whether a run was killed just now, after asking for a restart.
		return sleep(ctx, restartDelay)
	}
	return l.takeLease(ctx)
}

// lacksLease reports whether there is a Lease to take. A controller may come back while the lock is held without one.
func (l *lock) lacksLease() bool { return l.hasKubernetes() && l.lease == nil }

// hasKubernetes reports whether the holder is to count on Kubernetes.
func (l *lock) hasKubernetes() bool {
	_, running := l.fleet.kube.state()
	return running && !l.waived
}

func (l *lock) takeLease(ctx context.Context) error {
	run := l.run
	lease, holder := l.fleet.lease(fmt.Sprintf("%s (%.8s)", run.Owner, rand.Text())), ""
	if run.LeaseOptional {
		if _, err := l.fleet.recentHolder(ctx); err != nil {
			l.waived = true
			run.Progress("Kubernetes does not answer: going on without the Lease")
			return sleep(ctx, restartDelay)
		}
	}
	patience := max(run.Timeout, 2*leaseDuration)
	err := within(ctx, patience, func(ctx context.Context) error {
		return lease.Acquire(ctx, func(current string) {
			holder = current
			run.Progress("waiting for the lock, which " + holder + " holds")
		})
	})
	switch {
	case ctx.Err() != nil:
		l.lease = lease // The write that takes it may have arrived.
		return ctx.Err()
	case holder != "" && errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("after %v, %s still holds the Lease %s/%s", patience, holder, lease.Namespace, lease.Name)
	case err != nil:
		return fmt.Errorf("%w\nIf Kubernetes is down and this run is to repair it, make sure that no other stack is changing the nodes, and run again with %s=true",
			err, EnvLeaseOptional)
	}
	renewing, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	l.lease, l.stopRenewing = lease, func() { stop(); <-stopped }
	go func() {
		defer close(stopped)
		for sleep(renewing, leaseDuration/5) == nil {
			_ = lease.Renew(renewing) // confirm reports a loss, before it can matter.
		}
	}()
	return nil
}

// confirm proves that the lock is still ours. It comes before each step that the lock guards.
func (l *lock) confirm(ctx context.Context) error {
	if l.lacksLease() {
		return cmp.Or(final(l.takeLease(ctx)), errStale)
	}
	if l.lease == nil {
		return nil
	}
	err := l.lease.Renew(ctx)
	if errors.Is(err, kube.ErrLeaseLost) {
		return final(err)
	}
	return err
}

func (l *lock) release(ctx context.Context) {
	defer l.fleet.disrupting.release()
	l.stopRenewing()
	time.Sleep(time.Until(l.quietAt))
	if l.lease != nil {
		_ = tidy(ctx, l.lease.Release) // Then it expires.
	}
}

// busy reports whether someone holds the lock, or lately died with it. Nodes that are down may then just be restarting.
func (f *Fleet) busy(ctx context.Context) bool {
	if len(f.disrupting) > 0 {
		return true
	}
	var holder string
	if _, running := f.kube.state(); running {
		holder, _ = f.recentHolder(ctx) // No answer is no excuse for a node.
	}
	return holder != ""
}

func (f *Fleet) recentHolder(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	return f.lease("").RecentHolder(ctx, longestRestart)
}
