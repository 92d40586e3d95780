package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// ErrLeaseLost matches the error of a renewal that finds the lease in other hands.
var ErrLeaseLost = errors.New("the lock was lost")

// A Lease is a lock in a coordination.k8s.io Lease. It is safe for concurrent use.
type Lease struct {
	Client          *Client
	Namespace, Name string
	// Holder must be unique to this holder.
	Holder string
	// Duration is how long the lease outlives its last renewal.
	Duration time.Duration
}

type leaseObject struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion,omitzero"`
	} `json:"metadata"`
	Spec struct {
		Holder    string `json:"holderIdentity,omitzero"`
		Seconds   int    `json:"leaseDurationSeconds,omitzero"`
		RenewTime string `json:"renewTime,omitzero"`
	} `json:"spec"`
}

func (l *Lease) collection() string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + l.Namespace + "/leases"
}

// read gives an absent lease as one with no version and no holder.
func (l *Lease) read(ctx context.Context) (leaseObject, error) {
	lease, err := Get[leaseObject](ctx, l.Client, l.collection()+"/"+l.Name)
	if errors.Is(err, ErrNotFound) {
		return leaseObject{}, nil
	}
	return lease, err
}

// swap names a holder, unless the lease has changed since it was read.
func (l *Lease) swap(ctx context.Context, lease leaseObject, holder string) (swapped bool, err error) {
	lease.APIVersion, lease.Kind, lease.Metadata.Name = "coordination.k8s.io/v1", "Lease", l.Name
	lease.Spec.Holder, lease.Spec.Seconds = holder, int(l.Duration.Seconds())
	lease.Spec.RenewTime = time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	method, path := http.MethodPut, l.collection()+"/"+l.Name
	if lease.Metadata.ResourceVersion == "" {
		method, path = http.MethodPost, l.collection()
	}
	if err = write(ctx, l.Client, method, path, lease); hasCode(err, http.StatusConflict) {
		return false, nil
	}
	return err == nil, err
}

// RecentHolder returns the holder that the lease names, who may have died since. It returns "" if there is none,
// or if by that holder's clock the last renewal is older than a limit.
func (l *Lease) RecentHolder(ctx context.Context, limit time.Duration) (string, error) {
	lease, err := l.read(ctx)
	if renewed, _ := time.Parse(time.RFC3339, lease.Spec.RenewTime); time.Since(renewed) > limit {
		return "", err
	}
	return lease.Spec.Holder, err
}

// Acquire waits until the lease is free, or has gone unrenewed for its duration, and takes it. That time is measured
// here, so no clocks need agree. waiting hears who holds it meanwhile.
func (l *Lease) Acquire(ctx context.Context, waiting func(holder string)) error {
	var seen string
	var unchangedSince time.Time
	for {
		asked := time.Now()
		lease, err := l.read(ctx)
		if err != nil {
			return err
		}
		// While the API was away, the holder could not renew.
		if lease.Metadata.ResourceVersion != seen || time.Since(asked) > l.Duration/2 {
			seen, unchangedSince = lease.Metadata.ResourceVersion, time.Now()
		}
		expired := time.Since(unchangedSince) > max(l.Duration, time.Duration(lease.Spec.Seconds)*time.Second)
		if holder := lease.Spec.Holder; holder != "" && holder != l.Holder && !expired {
			waiting(holder)
		} else if taken, err := l.swap(ctx, lease, l.Holder); taken || err != nil {
			return err
		}
		if err := pause(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

// Renew extends the lease, and so proves that nobody else has held it since Acquire.
func (l *Lease) Renew(ctx context.Context) error { return l.handTo(ctx, l.Holder) }

// Release frees the lease, unless it is in other hands.
func (l *Lease) Release(ctx context.Context) error {
	if err := l.handTo(ctx, ""); !errors.Is(err, ErrLeaseLost) {
		return err
	}
	return nil
}

func (l *Lease) handTo(ctx context.Context, holder string) error {
	for {
		lease, err := l.read(ctx)
		if err != nil {
			return err
		}
		if lease.Spec.Holder != l.Holder {
			return fmt.Errorf("%w: the Lease %s/%s now names %q", ErrLeaseLost, l.Namespace, l.Name, lease.Spec.Holder)
		}
		if swapped, err := l.swap(ctx, lease, holder); swapped || err != nil {
			return err
		}
	}
}
