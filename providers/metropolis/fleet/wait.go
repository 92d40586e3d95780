package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Run says who performs a change, and how patiently.
type Run struct {
	// Owner names the stack and unit to others who wait for the lock.
	Owner string
	// Timeout bounds each wait: for the lock, a drain, a promotion, an installation or a restart.
	Timeout time.Duration
	// LeaseOptional goes on with this process's lock alone, if Kubernetes does not answer.
	LeaseOptional bool
	// Progress, if set, hears a line of status whenever that changes.
	Progress func(status string)
}

// withoutRepeats returns the run with a Progress that is never nil, and passes no line on twice in a row.
func (r Run) withoutRepeats() Run {
	var mu sync.Mutex
	var last string
	report := r.Progress
	r.Progress = func(status string) {
		mu.Lock()
		defer mu.Unlock()
		if status != last && report != nil {
			report(status)
		}
		last = status
	}
	return r
}

// A finalError is one that waiting will not cure.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// until repeats try until it succeeds, fails with a final error, or has failed at the timeout.
func until(ctx context.Context, timeout time.Duration, try func() error) error {
	for started := time.Now(); ; {
		tried := time.Now()
		err := try()
		if _, isFinal := errors.AsType[finalError](err); err == nil || isFinal {
			return err
		}
		if ctx.Err() == nil && tried.Sub(started) >= timeout {
			return fmt.Errorf("after %v, %w", timeout, err)
		}
		// A listing holds the leader's lock, so rest at least as long. Beyond that, be late by a twenty-fifth at most.
		if err := sleep(ctx, min(time.Second, max(time.Since(tried), 20*time.Millisecond+time.Since(started)/25))); err != nil {
			return err
		}
	}
}

// each calls f for all items at once, and waits for all.
func each[T any](items []T, f func(T) error) error {
	failures := make([]error, len(items))
	var calls sync.WaitGroup
	for i, item := range items {
		calls.Go(func() { failures[i] = f(item) })
	}
	calls.Wait()
	return errors.Join(failures...)
}

func within(ctx context.Context, limit time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return f(ctx)
}

// tidy runs a clean-up, which an interrupt shortens but does not skip.
func tidy(ctx context.Context, f func(context.Context) error) error {
	limit := 30 * time.Second
	if ctx.Err() != nil {
		limit = 5 * time.Second
	}
	return within(context.WithoutCancel(ctx), limit, f)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// A latch is a mutex that may be held across a call to the cluster: waiting for it does not stop a virtual clock.
type latch chan struct{}

func newLatch() latch { return make(latch, 1) }

func (l latch) hold() (release func()) {
	l <- struct{}{}
	return l.release
}

func (l latch) release() { <-l }

// inFlight makes many calls, enough at a time to hide the round trip, and stops at the first failure.
func inFlight[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(callsInFlight)
	for _, item := range items {
		calls.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return call(ctx, item)
		})
	}
	return calls.Wait()
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
