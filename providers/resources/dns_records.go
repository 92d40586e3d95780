package resources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// DNSInputs are names, and the providers among which each finds its zone.
type DNSInputs struct {
	Providers []entities.DNSProvider `json:"providers"`
	Names     []DNSName              `json:"names"`
	// Cluster is the id of the Kubernetes cluster that the names stand for, if they stand for one.
	Cluster string `json:"cluster,omitzero"`
}

// DNSState is what it takes to recognise and remove a resource's names later.
type DNSState struct {
	// Owners are the owners that its marks may name: the current one, then any from before an unfinished rename.
	Owners []DNSOwner `json:"owners"`
	// Leftovers are names that an unfinished update has yet to remove.
	Leftovers []Holding `json:"leftovers,omitzero"`
	// Complete says that the last update finished, so that every name in its inputs was published.
	Complete bool `json:"complete,omitzero"`
}

// DNSOwner is a dns.Owner as it is stored.
type DNSOwner struct {
	Stack string `json:"stack"`
	Unit  string `json:"unit"`
	ID    string `json:"id"`
}

type dnsRequest = contract.Request[DNSInputs, DNSState]

// DNSRecords publishes names, and removes them when it is deleted.
var DNSRecords = &contract.Resource[DNSInputs, DNSState]{
	Token:   Package + ":dns:Records",
	Plan:    planRecords,
	Sketch:  sketchRecords,
	Declare: claimNames,
	Delete: func(ctx context.Context, call *contract.Call, in DNSInputs, state DNSState) error {
		if err := keepClaimedNames(call, in); err != nil {
			return err
		}
		var zs zones
		zs.releaseAll(append(in.holdings(), state.Leftovers...))
		if err := zs.plan(ctx, call, ownersOf(call, state)); err != nil {
			return err
		}
		return zs.apply(ctx)
	},
}

// ownersOf returns the owner that a resource's marks must name, and then those that they may still name.
func ownersOf(call *contract.Call, state DNSState) []dns.Owner {
	// Two resources can share a name under different types. Were they one owner, deleting the old would empty the new.
	kind := sha256.Sum256([]byte(call.URN.QualifiedType()))
	owners := []dns.Owner{{
		Stack: fmt.Sprintf("%s/%s", call.URN.Project(), call.URN.Stack()),
		Unit:  fmt.Sprintf("%s#%.2x", call.URN.Name(), kind),
		ID:    cmp.Or(call.StackToken(), "new"),
	}}
	if len(state.Owners) > 0 {
		owners[0].ID = state.Owners[0].ID
	}
	for _, former := range state.Owners {
		if !slices.Contains(owners, dns.Owner(former)) {
			owners = append(owners, dns.Owner(former))
		}
	}
	return owners
}

// desiredZones sorts the names by provider.
func desiredZones(req dnsRequest) (zs zones, err error) {
	for _, provider := range req.Inputs.Providers {
		zs.of(provider)
	}
	names, err := mergeNames(req.Inputs.Names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		providers, err := entities.ProvidersFor(name.Name, req.Inputs.Providers)
		if err != nil {
			return nil, err
		}
		for _, provider := range providers {
			name.Published = req.State.Complete && req.Previous.holds(provider, name.Name)
			z := zs.of(provider)
			z.desired = append(z.desired, name)
		}
	}
	return zs, nil
}

func (in *DNSInputs) holds(provider entities.DNSProvider, name string) bool {
	return in != nil && slices.ContainsFunc(in.holdings(), func(h Holding) bool { return h.Provider.ID == provider.ID && h.Names[0] == name })
}

// planZones works out what to publish and what to remove.
func planZones(ctx context.Context, call *contract.Call, req dnsRequest) (zones, error) {
	if err := guardCluster(call, req); err != nil {
		return nil, err
	}
	owners := ownersOf(call, req.State)
	zs, err := desiredZones(req)
	if err != nil {
		return nil, err
	}
	for _, z := range zs {
		if err := z.observe(ctx, call); err != nil {
			return nil, err
		}
	}
	var held []Holding
	if req.Previous != nil {
		held = slices.DeleteFunc(req.Previous.holdings(), func(h Holding) bool { return zs.foundElsewhere(h, req.Previous, owners) })
	}
	if zs.releaseAll(append(held, req.State.Leftovers...)); zs.releases() != nil {
		zs.forget()
	}
	return zs, zs.plan(ctx, call, owners)
}

func planRecords(ctx context.Context, call *contract.Call, req dnsRequest) (plan contract.Plan[DNSState], err error) {
	owners := ownersOf(call, req.State)
	finished := DNSState{Owners: []DNSOwner{DNSOwner(owners[0])}, Complete: true}
	if settled, err := settledAhead(ctx, call, req); settled || err != nil {
		return contract.Plan[DNSState]{State: finished}, err
	}
	zs, err := planZones(ctx, call, req)
	if err != nil {
		return plan, err
	}
	plan.Steps, plan.State = zs.steps(), finished
	plan.Apply = func(ctx context.Context, state *DNSState) error {
		state.Complete, state.Leftovers = false, zs.releases()
		for _, former := range owners[1:] {
			state.Owners = append(state.Owners, DNSOwner(former))
		}
		if err := zs.apply(ctx); err != nil {
			return err
		}
		// Two providers can lead to one server, where removing a name through the old takes it from the new.
		if state.Leftovers != nil {
			for _, z := range zs {
				z.release, z.changes = nil, nil
			}
			zs.forget()
			if err := zs.plan(ctx, call, owners); err != nil {
				return err
			}
			if err := zs.apply(ctx); err != nil {
				return err
			}
		}
		*state = finished
		return nil
	}
	return plan, nil
}

// foundElsewhere reports whether a newly wired provider already serves a held name as ours. It is then the same
// server at a new address or with a new key, and there is nothing to remove at the old.
func (zs zones) foundElsewhere(h Holding, previous *DNSInputs, owners []dns.Owner) bool {
	name := h.Names[0]
	return slices.ContainsFunc(zs, func(z *zoneWork) bool {
		published, ok := z.observed.Published(name)
		return ok && z.provider.Domain == h.Provider.Domain && !previous.holds(z.provider, name) && slices.Contains(owners, published.Owner)
	})
}

// releases lists the names to be removed.
func (zs zones) releases() (held []Holding) {
	for _, z := range zs {
		if len(z.release) > 0 {
			held = append(held, Holding{z.provider, z.release})
		}
	}
	return held
}

// forget makes the next plan read the zones again.
func (zs zones) forget() {
	for _, z := range zs {
		z.backend = nil
	}
}

// sketchRecords previews names whose targets are not known yet. It still reads the zones, so that a wrong key or
// a name that is someone else's stops the run before the units upstream have changed anything.
func sketchRecords(ctx context.Context, call *contract.Call, req dnsRequest) (steps []contract.Step, err error) {
	if len(req.Inputs.Providers) == 0 || slices.ContainsFunc(req.Inputs.Providers, func(p entities.DNSProvider) bool { return p.ID == "" }) {
		return nil, nil
	}
	open := map[string]bool{}
	if unknown := func(n DNSName) bool { return n.Name == "" }; slices.ContainsFunc(req.Inputs.Names, unknown) {
		req.Inputs.Names = slices.DeleteFunc(req.Inputs.Names, unknown)
		if req.Previous != nil {
			steps = []contract.Step{{Text: "publish a name that is known only during the update, and remove any that it replaces"}}
		}
		req.Previous = nil
	}
	for i, name := range req.Inputs.Names {
		if len(name.Targets)+len(name.Records) == 0 {
			open[name.Name] = true
			// Any address shows the conflicts. This one is never written.
			req.Inputs.Names[i].Targets, req.Inputs.Names[i].Pinned = []string{"192.0.2.1"}, true
		}
	}
	zs, err := planZones(ctx, call, req)
	for _, z := range zs {
		z.changes = slices.DeleteFunc(z.changes, func(c dns.Change) bool { return open[c.Name] })
	}
	for _, name := range slices.Sorted(maps.Keys(open)) {
		steps = append(steps, contract.Step{Text: "point " + name + " at endpoints that are known only during the update"})
	}
	return append(zs.steps(), steps...), err
}
