package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// A Holding is the names that a resource may have published through one provider.
type Holding struct {
	Provider entities.DNSProvider `json:"provider"`
	Names    []string             `json:"names"`
}

// zoneWork is what a resource has to do through one provider.
type zoneWork struct {
	provider entities.DNSProvider
	desired  []dns.Name
	release  []string

	backend  dns.Backend
	observed dns.Observed
	changes  []dns.Change
}

// zones holds the work for each provider, those that publish first.
type zones []*zoneWork

// of finds or adds a provider's work. The first settings seen for a provider are the ones used, so that today's
// credentials also remove yesterday's names.
func (zs *zones) of(provider entities.DNSProvider) *zoneWork {
	i := slices.IndexFunc(*zs, func(z *zoneWork) bool { return z.provider.ID == provider.ID })
	if i < 0 {
		i, *zs = len(*zs), append(*zs, &zoneWork{provider: provider})
	}
	return (*zs)[i]
}

// holdings lists where a resource's inputs put each name. Names that no provider serves were never published.
func (in DNSInputs) holdings() (held []Holding) {
	for _, name := range in.Names {
		providers, _ := entities.ProvidersFor(name.Name, in.Providers)
		for _, provider := range providers {
			held = append(held, Holding{provider, []string{name.Name}})
		}
	}
	return held
}

// releaseAll plans the removal of the held names that are no longer wanted where they are held.
func (zs *zones) releaseAll(held []Holding) {
	for _, h := range held {
		z := zs.of(h.Provider)
		for _, name := range h.Names {
			if !z.wants(name) && !slices.Contains(z.release, name) {
				z.release = append(z.release, name)
			}
		}
	}
}

func (z *zoneWork) wants(name string) bool {
	return slices.ContainsFunc(z.desired, func(n dns.Name) bool { return n.Name == name })
}

func (z *zoneWork) observe(ctx context.Context, call *contract.Call) (err error) {
	if len(z.desired)+len(z.release) == 0 {
		return nil
	}
	if z.backend, err = backendOf(z.provider); err != nil {
		return fmt.Errorf("zone %s: %w", z.provider.Domain, err)
	}
	reader, names := readerOf(call, z.provider), slices.Clone(z.release)
	for _, name := range z.desired {
		names = append(names, name.Name)
	}
	z.observed, err = reader.finish(ctx, reader.start(names), names)
	return err
}

// plan observes the zone, unless that is done, and works out its changes.
func (z *zoneWork) plan(ctx context.Context, call *contract.Call, owners []dns.Owner) error {
	leaving := len(z.desired) == 0
	if leaving && len(z.release) > 0 && abandoned(z.provider.Domain) {
		call.Warn("%v are forgotten and not removed, as %s lists %s", z.release, EnvAbandon, z.provider.Domain)
		z.release = nil
	}
	if leaving && len(z.release) == 0 {
		return nil
	}
	if z.backend == nil {
		if err := z.observe(ctx, call); leaving && isDNSUnreachable(err) {
			return offerAbandon(z.provider.Domain, err)
		} else if err != nil {
			return err
		}
	}
	var err error
	z.changes, err = dns.Plan(owners[0], owners[1:], z.desired, z.release, z.observed)
	return contract.Refuse(err)
}

func (zs zones) plan(ctx context.Context, call *contract.Call, owners []dns.Owner) error {
	var errs []error
	for _, z := range zs {
		errs = append(errs, z.plan(ctx, call, owners))
	}
	return errors.Join(errs...)
}

func (zs zones) apply(ctx context.Context) error {
	for _, z := range zs {
		if len(z.changes) > 0 {
			if _, err := dns.Apply(ctx, z.backend, z.changes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (zs zones) steps() (steps []contract.Step) {
	for _, z := range zs {
		shared := slices.ContainsFunc(zs, func(other *zoneWork) bool { return other != z && other.provider.Domain == z.provider.Domain })
		for _, change := range z.changes {
			step := contract.Step{Text: change.Sentence, Path: []string{"names"}}
			if shared {
				step.Text += " (at " + z.provider.ID + ")"
			}
			steps = append(steps, step)
		}
	}
	return steps
}
