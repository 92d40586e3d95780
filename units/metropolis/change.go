package metropolis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// targetOf returns the inputs that every change to a cluster's nodes has.
func targetOf(cluster clusterWire, timeout pulumix.Input[string]) contract.Wire[resources.Target] {
	foreseen := contract.Derive(func(r *contract.Reader) (bool, error) {
		contract.Get(r, contract.Field(cluster, revisionField))
		return true, nil
	})
	return contract.With(contract.Known(resources.Target{}),
		contract.Set(func(t *resources.Target) *entities.MetropolisConnection { return &t.Connection }, contract.Field(cluster, connectionField)),
		contract.Set(func(t *resources.Target) *[]string { return &t.OutOfService }, contract.Field(cluster, outOfServiceField)),
		contract.Set(func(t *resources.Target) *bool { return &t.Foreseen }, foreseen),
		contract.Set(func(t *resources.Target) *string { return &t.Timeout }, timeoutOf(timeout)),
	)
}

func timeoutOf(arg pulumix.Input[string]) contract.Wire[string] {
	return contract.Derive(func(r *contract.Reader) (string, error) {
		timeout, err := entities.ParseTimeout(contract.Get(r, arg))
		return timeout.String(), err
	})
}

// declare fails if another unit wants the opposite of what this one does.
func declare(s *contract.Scope, intents fleet.Intents) error {
	intents.Unit = s.Name()
	_, err := resources.DeclareIntents.Invoke(s, intents)
	return err
}

// picks are the nodes on a wire, by id. A value says that the node is there only because of its labels.
type picks map[string]bool

// getPicks needs no more of the nodes to be known than their ids.
func getPicks(r *contract.Reader, nodes nodesWire) (picks, error) {
	ids := contract.Get(r, contract.Each(nodes, func(n *entities.Node) *string { return &n.ID }))
	list, _ := contract.Peek(r, nodes)
	found := picks{}
	for i, id := range ids {
		byLabel, seen := found[id]
		found[id] = list[i].PickedByLabel && (byLabel || !seen)
	}
	if len(found) > maxNodes {
		return nil, fmt.Errorf("%d nodes are more than the limit of 10,000 a unit", len(found))
	}
	return found, nil
}

func (p picks) ids() []string { return slices.Sorted(maps.Keys(p)) }

// lookUp returns the nodes as they are in a cluster. Where a preview cannot tell that, their ids are still known.
func (p picks) lookUp(r *contract.Reader, s *contract.Scope, cluster clusterWire, states ...entities.NodeState) (nodesWire, error) {
	if _, predictable := contract.Peek(r, cluster); !predictable {
		if !s.Context().DryRun() {
			return contract.Unknown[[]entities.Node](), nil // A resource has failed or was skipped.
		}
		return wireOfIDs(p), nil
	}
	refs := []entities.NodeRef{}
	for _, id := range p.ids() {
		refs = append(refs, entities.NodeRef{ID: id})
	}
	list, err := findNodes(r, s, cluster, fleet.Selector{Refs: refs, States: states})
	for i, node := range list.Nodes {
		list.Nodes[i].PickedByLabel = p[node.ID]
	}
	return wireOf(list), err
}

// inOrder returns roles as a node lists them, each once.
func inOrder(roles ...entities.Role) []entities.Role {
	return slices.DeleteFunc(entities.Role("").Values(), func(role entities.Role) bool { return !slices.Contains(roles, role) })
}

func rolesOf(nodes map[string]fleet.Assignment) map[string][]entities.Role {
	roles := make(map[string][]entities.Role, len(nodes))
	for id, node := range nodes {
		roles[id] = node.Roles
	}
	return roles
}

func poolInputs(
	base resources.PoolInputs, target contract.Wire[resources.Target], assign func(*contract.Reader) (map[string]fleet.Assignment, error),
	maxDemotions pulumix.Input[int], abandonVolumes, allowFewerMembers pulumix.Input[bool],
) contract.Wire[resources.PoolInputs] {
	stored := contract.Derive(func(r *contract.Reader) (map[string]resources.StoredRoles, error) {
		nodes, err := assign(r)
		return resources.StoreRoles(nodes), err
	})
	return contract.With(contract.Known(base),
		contract.Set(func(in *resources.PoolInputs) *resources.Target { return &in.Target }, target),
		contract.Set(func(in *resources.PoolInputs) *map[string]resources.StoredRoles { return &in.Nodes }, stored),
		contract.Set(func(in *resources.PoolInputs) *int { return &in.MaxDemotions }, maxDemotions),
		contract.Set(func(in *resources.PoolInputs) *bool { return &in.AbandonVolumes }, abandonVolumes),
		contract.Set(func(in *resources.PoolInputs) *bool { return &in.AllowFewerMembers }, allowFewerMembers),
	)
}
