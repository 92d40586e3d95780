package metropolis

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// NodeApprovalArgs are the settings of [NodeApproval].
type NodeApprovalArgs struct {
	// NodeIDs lists the nodes to approve, each by its id or its whole public key.
	NodeIDs pulumix.Input[[]string] `unit:"nodeIds,optional" max:"10000"`
	// Labels also approves every node that carries all these labels. It needs trustNodeLabels.
	Labels pulumix.Input[map[string]string] `unit:"labels,optional"`
	// TrustNodeLabels accepts that a waiting node chooses its own labels, so that approval by label lets in
	// any machine that has the register ticket.
	TrustNodeLabels pulumix.Input[bool] `unit:"trustNodeLabels" default:"false"`
	// Timeout is how long to wait for the nodes to register and come up, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// Cluster is the cluster that the nodes are waiting to join.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
}

// NodeApproval approves waiting nodes, and waits until they are up with an address.
// A node that leaves the list, or whose unit is deleted, stays in the cluster.
type NodeApproval struct {
	pulumi.ResourceState
	ClusterOutputs
	// Nodes are the nodes of this unit that are up.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
}

// NewNodeApproval registers the unit metropolis.node-approval.
func NewNodeApproval(ctx *pulumi.Context, name string, args *NodeApprovalArgs, opts ...pulumi.ResourceOption) (*NodeApproval, error) {
	return nodeApproval.New(ctx, name, args, opts...)
}

var nodeApproval = contract.Define(family, contract.Definition[NodeApprovalArgs, NodeApproval]{
	ID:    "metropolis.node-approval",
	Title: "Node Approval",
	Icon:  "mdi:check-decagram-outline",
	Check: checkNodeApproval,
	Build: buildNodeApproval,
})

func checkNodeApproval(c *contract.Checker) {
	contract.CheckText(c, "nodeIds", entities.ParseNodeRef)
	contract.CheckText(c, "timeout", entities.ParseTimeout)
	contract.Check(c, "labels", func(labels map[string]string) error {
		if len(labels) == 0 {
			return errors.New("is empty, which would approve every waiting node")
		}
		return entities.CheckLabels(labels)
	})
	trusted, known := contract.Setting[bool](c, "trustNodeLabels")
	switch {
	case !c.Given("nodeIds") && !c.Given("labels"):
		c.Reject("nodeIds", "is required, unless labels is set")
	case c.Given("labels") && known && !trusted:
		c.Reject("labels", "a waiting node chooses its own labels, so any machine with the register ticket could claim these. "+
			"List nodeIds instead, or accept that with trustNodeLabels: true")
	case trusted:
		c.Needs("labels", "trustNodeLabels")
	}
}

func buildNodeApproval(s *contract.Scope, args *NodeApprovalArgs, out *NodeApproval) error {
	claims := contract.Derive(func(r *contract.Reader) (map[string]fleet.Claim, error) { return claimNodes(r, s, args) })
	revision, err := resources.NodeApproval.Register(s, contract.With(contract.Known(resources.ApprovalInputs{}),
		contract.Set(func(in *resources.ApprovalInputs) *entities.MetropolisConnection { return &in.Connection }, contract.Field(args.Cluster, connectionField)),
		contract.Set(func(in *resources.ApprovalInputs) *map[string]fleet.Claim { return &in.Nodes }, claims),
		contract.Set(func(in *resources.ApprovalInputs) *string { return &in.Timeout }, timeoutOf(args.Timeout)),
	))
	if err != nil {
		return err
	}
	cluster := changedBy(args.Cluster, revision)
	out.ClusterOutputs = outputsOf(s, cluster)
	out.Nodes = nodesOutput(s, func(r *contract.Reader) (nodesWire, error) {
		picked := picks{}
		for id, claim := range contract.Get(r, claims) {
			picked[id] = claim.ByLabel
		}
		return picked.lookUp(r, s, cluster, entities.NodeUp)
	})
	return nil
}

// claimNodes turns the labels and the list into ids.
func claimNodes(r *contract.Reader, s *contract.Scope, args *NodeApprovalArgs) (map[string]fleet.Claim, error) {
	// The list is declared before anything waits for the cluster, so that it stops a removal upstream too.
	refs, err := getRefs(r, args.NodeIDs)
	if err != nil {
		return nil, err
	}
	var listed, waiting []string
	for _, ref := range refs {
		listed = append(listed, ref.ID)
	}
	if err := declare(s, fleet.Intents{Approve: listed}); err != nil {
		return nil, err
	}
	claims := map[string]fleet.Claim{}
	if s.Given("labels") {
		contract.Get(r, args.TrustNodeLabels)
		labelled, err := findNodes(r, s, args.Cluster, fleet.Selector{
			Labels: contract.Get(r, args.Labels),
			States: []entities.NodeState{entities.NodeNew, entities.NodeStandby, entities.NodeUp},
		})
		if err != nil {
			return nil, err
		}
		if len(labelled.Nodes) > maxNodes {
			return nil, errors.New("labels picks more than the limit of 10,000 nodes a unit")
		}
		for _, node := range labelled.Nodes {
			if claims[node.ID] = (fleet.Claim{ByLabel: true}); node.State == entities.NodeNew {
				waiting = append(waiting, node.ID)
			}
		}
		if err := declare(s, fleet.Intents{Approve: waiting}); err != nil {
			return nil, err
		}
	}
	for _, ref := range refs {
		claims[ref.ID] = fleet.Claim{Key: ref.Key}
	}
	for _, id := range contract.Get(r, contract.Field(args.Cluster, outOfServiceField)) {
		if claim, ok := claims[id]; ok {
			claim.OutOfService = true
			claims[id] = claim
		}
	}
	return claims, nil
}
