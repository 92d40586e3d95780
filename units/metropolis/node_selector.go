package metropolis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// NodeSelectorArgs are the settings of [NodeSelector].
type NodeSelectorArgs struct {
	// NodeIDs keeps only these nodes, each given by its id or its whole public key. One that the cluster does not know is an error.
	NodeIDs pulumix.Input[[]string] `unit:"nodeIds,optional" max:"10000"`
	// Labels keeps only the nodes that carry all these labels.
	Labels pulumix.Input[map[string]string] `unit:"labels,optional"`
	// Roles keeps only the nodes that hold all these roles.
	Roles pulumix.Input[[]entities.Role] `unit:"roles,optional"`

	// Cluster is the cluster whose nodes to choose from.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
}

// NodeSelector picks, among the nodes that are up, those that meet all its conditions. It only reads.
type NodeSelector struct {
	pulumi.ResourceState
	// Nodes are the chosen nodes, sorted by id.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
	// Endpoints are the addresses of the chosen nodes that are in service.
	Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"endpoints"`
}

// NewNodeSelector registers the unit metropolis.node-selector.
func NewNodeSelector(ctx *pulumi.Context, name string, args *NodeSelectorArgs, opts ...pulumi.ResourceOption) (*NodeSelector, error) {
	return nodeSelector.New(ctx, name, args, opts...)
}

var nodeSelector = contract.Define(family, contract.Definition[NodeSelectorArgs, NodeSelector]{
	ID:    "metropolis.node-selector",
	Title: "Node Selector",
	Icon:  "mdi:select-group",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "nodeIds", entities.ParseNodeRef)
		errEmpty := errors.New("is empty, which would keep every node; leave it out if that is meant")
		contract.Check(c, "labels", func(labels map[string]string) error {
			if len(labels) == 0 {
				return errEmpty
			}
			return entities.CheckLabels(labels)
		})
		contract.Check(c, "roles", func(roles []entities.Role) error {
			if len(roles) == 0 {
				return errEmpty
			}
			return nil
		})
	},
	Build: func(s *contract.Scope, args *NodeSelectorArgs, out *NodeSelector) error {
		nodes := contract.DeriveWire(func(r *contract.Reader) (nodesWire, error) { return selectNodes(r, s, args) })
		out.Nodes = nodes
		if !s.Used("endpoints") {
			return nil
		}
		out.Endpoints = contract.Derive(func(r *contract.Reader) ([]entities.L3Endpoint, error) {
			down := contract.Get(r, contract.Field(args.Cluster, outOfServiceField))
			var endpoints []entities.L3Endpoint
			var lacking []string
			for _, node := range contract.Get(r, nodes) {
				if _, isDown := slices.BinarySearch(down, node.ID); isDown {
					continue
				}
				if endpoints = append(endpoints, node.Endpoints...); len(node.Endpoints) == 0 {
					lacking = append(lacking, node.ID)
				}
			}
			if len(lacking) > 0 {
				return nil, contract.Missing(noAddressError(lacking))
			}
			return entities.DedupEndpoints(endpoints), nil
		})
		return nil
	},
})

func selectNodes(r *contract.Reader, s *contract.Scope, args *NodeSelectorArgs) (nodes nodesWire, err error) {
	selector := fleet.Selector{
		Labels: contract.Get(r, args.Labels),
		Roles:  contract.Get(r, args.Roles),
		States: []entities.NodeState{entities.NodeUp},
	}
	if s.Given("nodeIds") {
		if selector.Refs, err = getRefs(r, args.NodeIDs); err != nil {
			return nodes, err
		}
	}
	var list resources.NodeList
	if list, err = findNodes(r, s, args.Cluster, selector); err == nil && len(list.Absent) > 0 {
		err = fmt.Errorf("nodeIds: the cluster does not know %s", fleet.ListIDs(list.Absent))
	}
	for i := range list.Nodes {
		list.Nodes[i].PickedByLabel = len(selector.Labels) > 0 && selector.Refs == nil
	}
	return wireOf(list), err
}
