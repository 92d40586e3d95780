package metropolis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// doubtfulTries bounds the calls to one leader that fail in a way that may be permanent.
const doubtfulTries = 5

// call runs attempt against the leader until it succeeds, fails for good, or
// the client's timeout passes. attempt must be safe to repeat.
//
// A change of leader and Unavailable are sat out. The codes in doubtful are
// those that this method returns for passing and permanent faults alike: they
// are tried only a few times with each leader.
func (c *Client) call(parent context.Context, what string, attempt func(context.Context) error, doubtful ...codes.Code) error {
	ctx, cancel := context.WithTimeout(parent, c.timeout)
	defer cancel()
	err := c.retry(ctx, attempt, append(doubtful, codes.Unimplemented, codes.Internal, codes.Unknown, codes.Canceled))
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, blameContext(parent, err))
}

func (c *Client) retry(ctx context.Context, attempt func(context.Context) error, doubtful []codes.Code) error {
	delays := retryDelays()
	tries := map[string]int{} // by leader
	var refusal error         // the last error that a leader gave
	for ; ; sleep(ctx, delays.NextBackOff(), nil) {
		current, err := c.term(ctx)
		if err != nil {
			return err
		}
		err = current.run(ctx, attempt)
		code := status.Code(err)
		switch {
		case err == nil:
			return nil
		case code == codes.DeadlineExceeded || ctx.Err() != nil:
			if refusal != nil {
				return fmt.Errorf("the leader at %s kept failing: %w", current.Address, refusal)
			}
			return c.resolver.dialer.unreachable(Attempt{Address: current.Address, Cause: CauseSilent})
		case code == codes.Unauthenticated || code == codes.PermissionDenied:
			return c.resolver.dialer.unreachable(Attempt{Address: current.Address, Cause: CauseNotOwner, Err: err})
		case code == codes.NotFound:
			return fmt.Errorf("%w: %w", ErrNodeNotFound, err)
		case code == codes.Canceled && current.ctx.Err() != nil:
			refusal = nil
			continue
		case slices.Contains(doubtful, code):
			if tries[current.ID]++; tries[current.ID] == doubtfulTries {
				return err
			}
			if code == codes.Unimplemented {
				current.end() // a follower's answer: ask who leads again
			}
		case code != codes.Unavailable:
			return err
		}
		refusal = err
		c.resolver.log.Debug("retrying a call", "leader", current.Address, "error", err)
	}
}

// run cancels attempt if the term ends first.
func (t *term) run(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	return attempt(ctx)
}

// blameContext keeps a cancellation from reading like a fault of the cluster.
// A caller's deadline keeps the diagnosis.
func blameContext(ctx context.Context, err error) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return err
}
