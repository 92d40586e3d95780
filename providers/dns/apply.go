package dns

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metrostate-io/metrostate/entities"
)

// confirmTimeout allows for a server that passes updates on to its primary.
const confirmTimeout = 30 * time.Second

// Apply writes changes in order, and reads them back until the backend serves them.
//
// It returns the names that were written, even with an error. After an [UnreachableError] more may have been,
// so a caller should remember every name that it tried: releasing one that is not ours is harmless.
func Apply(ctx context.Context, backend Backend, changes []Change) (done []string, err error) {
	if len(changes) == 0 {
		return nil, nil
	}
	n, err := backend.Write(ctx, changes)
	done = names(changes[:n])
	if err != nil {
		if n > 0 {
			err = fmt.Errorf("%w (the %d of %d names up to %s are done)", err, n, len(changes), done[n-1])
		}
		return done, err
	}
	return done, confirm(ctx, backend, changes)
}

func confirm(ctx context.Context, backend Backend, pending []Change) error {
	var missing error
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 20*time.Millisecond, 2*time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		contents, err := backend.Read(ctx, names(pending), editedTypes(pending)...)
		if err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		var left []Change
		missing = nil
		for i, change := range pending {
			if err := unserved(change, contents[i]); err != nil {
				if left = append(left, change); missing == nil {
					missing = err
				}
			}
		}
		pending = left
		return struct{}{}, missing
	}, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(confirmTimeout))
	switch {
	case err == nil:
		return nil
	case missing == nil:
		return fmt.Errorf("the DNS update was accepted, but reading it back failed: %w", err)
	case ctx.Err() != nil:
		return fmt.Errorf("the DNS update was accepted, but %w: %w", missing, ctx.Err())
	}
	return fmt.Errorf("the DNS update was accepted, but %w", missing)
}

// unserved names a record of the change that is not as it should be. Sets that it did not edit are not judged.
func unserved(change Change, stored Contents) error {
	for _, e := range change.Edits() {
		served := canonical(ofType(stored.Records, e.Type))
		if e.Name != change.Name {
			served = canonical(stored.Marks)
		}
		if lacking := without(e.After, served); len(lacking) > 0 {
			return fmt.Errorf("%s is served without %s", e.Name, list(lacking))
		}
		if extra := without(served, e.After); len(extra) > 0 {
			return fmt.Errorf("%s is still served with %s", e.Name, list(extra))
		}
		for _, r := range served {
			if want := e.After[0]; r.TTL != want.TTL || r.Proxied != want.Proxied {
				return fmt.Errorf("%s is served with %s at TTL %d, proxied %t, and not TTL %d, proxied %t", e.Name, describe(r), r.TTL, r.Proxied, want.TTL, want.Proxied)
			}
		}
	}
	return nil
}

func editedTypes(changes []Change) (types []entities.RecordType) {
	for _, c := range changes {
		for _, e := range c.Edits() {
			if e.Name == c.Name && !slices.Contains(types, e.Type) {
				types = append(types, e.Type)
			}
		}
	}
	return types
}

func names(changes []Change) []string {
	out := make([]string, len(changes))
	for i, c := range changes {
		out[i] = c.Name
	}
	return out
}
