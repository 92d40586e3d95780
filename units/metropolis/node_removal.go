package metropolis

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// NodeRemovalArgs are the settings of [NodeRemoval].
type NodeRemovalArgs struct {
	// NodeIDs lists the nodes to delete, each by its id or its whole public key. One that is already gone may stay listed.
	NodeIDs pulumix.Input[[]string] `unit:"nodeIds" max:"10000"`
	// SkipDecommissioning deletes a node that the cluster lists as up, whether or not its machine runs.
	// Metropolis cannot decommission yet, so every node that has joined needs it.
	SkipDecommissioning pulumix.Input[bool] `unit:"skipDecommissioning" default:"false"`
	// AbandonVolumes deletes a node although it has bound local volumes, whose data is then lost.
	AbandonVolumes pulumix.Input[bool] `unit:"abandonVolumes" default:"false"`
	// AllowFewerMembers lets a running consensus member leave although fewer than three remain.
	// With encrypted storage, the restart of any member then ends the cluster for good.
	AllowFewerMembers pulumix.Input[bool] `unit:"allowFewerMembers" default:"false"`
	// Timeout bounds each wait: for the lock, a drain, or a change of membership.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// Cluster is the cluster that the nodes leave.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
}

// NodeRemoval drains nodes, takes their roles away, and deletes them and their Kubernetes Nodes.
// That cannot be undone: a deleted node's disk is unreadable. Its certificate is not revoked.
type NodeRemoval struct {
	pulumi.ResourceState
	ClusterOutputs
}

// NewNodeRemoval registers the unit metropolis.node-removal.
func NewNodeRemoval(ctx *pulumi.Context, name string, args *NodeRemovalArgs, opts ...pulumi.ResourceOption) (*NodeRemoval, error) {
	return nodeRemoval.New(ctx, name, args, opts...)
}

var nodeRemoval = contract.Define(family, contract.Definition[NodeRemovalArgs, NodeRemoval]{
	ID:    "metropolis.node-removal",
	Title: "Node Removal",
	Icon:  "mdi:server-remove",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "nodeIds", entities.ParseNodeRef)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
	},
	Build: buildNodeRemoval,
})

func buildNodeRemoval(s *contract.Scope, args *NodeRemovalArgs, out *NodeRemoval) error {
	nodes := contract.Derive(func(r *contract.Reader) (map[string]string, error) {
		refs, err := getRefs(r, args.NodeIDs)
		if err != nil {
			return nil, err
		}
		keys := map[string]string{}
		for _, ref := range refs {
			keys[ref.ID] = ref.Key
		}
		return keys, declare(s, fleet.Intents{Remove: slices.Sorted(maps.Keys(keys))})
	})
	revision, err := resources.NodeRemoval.Register(s, contract.With(contract.Known(resources.RemovalInputs{}),
		contract.Set(func(in *resources.RemovalInputs) *resources.Target { return &in.Target }, targetOf(args.Cluster, args.Timeout)),
		contract.Set(func(in *resources.RemovalInputs) *map[string]string { return &in.Nodes }, nodes),
		contract.Set(func(in *resources.RemovalInputs) *bool { return &in.SkipDecommissioning }, args.SkipDecommissioning),
		contract.Set(func(in *resources.RemovalInputs) *bool { return &in.AbandonVolumes }, args.AbandonVolumes),
		contract.Set(func(in *resources.RemovalInputs) *bool { return &in.AllowFewerMembers }, args.AllowFewerMembers),
	))
	if err != nil {
		return err
	}
	out.ClusterOutputs = outputsOf(s, changedBy(args.Cluster, revision))
	return nil
}
