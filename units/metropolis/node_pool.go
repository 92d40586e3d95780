package metropolis

import (
	"errors"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// NodePoolArgs are the settings of [NodePool].
type NodePoolArgs struct {
	// Roles are all the roles that the nodes are to have, so an empty list takes every role away.
	// When unset, the nodes keep the roles they have.
	Roles pulumix.Input[[]entities.Role] `unit:"roles,optional"`
	// Labels are set on each node. A label that leaves this map is removed, and labels of other authors stay.
	Labels pulumix.Input[map[string]string] `unit:"labels,optional"`
	// TrustNodeLabels lets a node that was picked by label become a consensus member, although it chose its own first labels.
	TrustNodeLabels pulumix.Input[bool] `unit:"trustNodeLabels" default:"false"`
	// MaxDemotions is the most nodes that may lose the worker role in one run. A plan with more is refused.
	MaxDemotions pulumix.Input[int] `unit:"maxDemotions" default:"3" min:"0"`
	// AbandonVolumes lets a node lose the worker role although it has bound local volumes, which no pod can then use.
	AbandonVolumes pulumix.Input[bool] `unit:"abandonVolumes" default:"false"`
	// AllowFewerMembers lets a running consensus member leave although fewer than three remain.
	// With encrypted storage, the restart of any member then ends the cluster for good.
	AllowFewerMembers pulumix.Input[bool] `unit:"allowFewerMembers" default:"false"`
	// Timeout bounds each wait: for the lock, a drain, or a new member's vote.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// Cluster is the cluster that the nodes belong to.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
	// Nodes are the nodes of the pool.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
}

// NodePool gives nodes roles and labels, in an order that keeps the quorum and a controller.
// A node that leaves the pool, or whose pool is deleted, loses the pool's labels and keeps its roles.
type NodePool struct {
	pulumi.ResourceState
	ClusterOutputs
	// Nodes are the nodes of the pool, with their new roles and labels.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
}

// NewNodePool registers the unit metropolis.node-pool.
func NewNodePool(ctx *pulumi.Context, name string, args *NodePoolArgs, opts ...pulumi.ResourceOption) (*NodePool, error) {
	return nodePool.New(ctx, name, args, opts...)
}

var nodePool = contract.Define(family, contract.Definition[NodePoolArgs, NodePool]{
	ID:    "metropolis.node-pool",
	Title: "Node Pool",
	Icon:  "mdi:server",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "timeout", entities.ParseTimeout)
		contract.Check(c, "labels", entities.CheckLabels)
		contract.Check(c, "roles", func(roles []entities.Role) error {
			if slices.Contains(roles, entities.KubernetesController) && !slices.Contains(roles, entities.ConsensusMember) {
				return errors.New("a KubernetesController must also be a ConsensusMember")
			}
			return nil
		})
		c.Needs("roles", "trustNodeLabels", "maxDemotions", "abandonVolumes", "allowFewerMembers")
	},
	Build: buildNodePool,
})

func buildNodePool(s *contract.Scope, args *NodePoolArgs, out *NodePool) error {
	assign := func(r *contract.Reader) (map[string]fleet.Assignment, error) { return assignPool(r, s, args) }
	inputs := poolInputs(resources.PoolInputs{KeepRoles: !s.Given("roles")}, targetOf(args.Cluster, args.Timeout), assign, args.MaxDemotions, args.AbandonVolumes, args.AllowFewerMembers)
	if s.Given("labels") {
		inputs = contract.With(inputs, contract.Set(func(in *resources.PoolInputs) *map[string]string { return &in.Labels }, args.Labels))
	}
	revision, err := resources.NodePool.Register(s, inputs)
	if err != nil {
		return err
	}
	cluster := changedBy(args.Cluster, revision)
	out.ClusterOutputs = outputsOf(s, cluster)
	out.Nodes = nodesOutput(s, func(r *contract.Reader) (nodes nodesWire, err error) {
		picked, err := getPicks(r, args.Nodes)
		if err != nil {
			return nodes, err
		}
		return picked.lookUp(r, s, cluster)
	})
	return nil
}

func assignPool(r *contract.Reader, s *contract.Scope, args *NodePoolArgs) (map[string]fleet.Assignment, error) {
	picked, err := getPicks(r, args.Nodes)
	if err != nil {
		return nil, err
	}
	roles := inOrder(contract.Get(r, args.Roles)...)
	needsTrust := slices.Contains(roles, entities.ConsensusMember) && !contract.Get(r, args.TrustNodeLabels)
	nodes := map[string]fleet.Assignment{}
	for id, byLabel := range picked {
		nodes[id] = fleet.Assignment{Roles: roles, Untrusted: byLabel && needsTrust}
	}
	intents := fleet.Intents{Subjects: picked.ids(), Settings: map[string]string{}}
	for key, value := range contract.Get(r, args.Labels) {
		intents.Settings[resources.LabelSetting(key)] = value
	}
	if s.Given("roles") {
		intents.Roles = rolesOf(nodes)
	}
	return nodes, declare(s, intents)
}
