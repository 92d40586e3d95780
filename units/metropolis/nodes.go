package metropolis

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

type nodesWire = contract.Wire[[]entities.Node]

// maxNodes is the most nodes that one unit changes. The max tags of the lists of ids repeat it.
const maxNodes = 10_000

// findNodes reads the nodes that a selector picks. It is unknown in a preview that cannot tell the cluster's nodes.
func findNodes(r *contract.Reader, s *contract.Scope, cluster clusterWire, selector fleet.Selector) (resources.NodeList, error) {
	return resources.ClusterNodes.Invoke(s, resources.NodeQuery{View: resources.ViewOf(contract.Get(r, cluster)), Selector: selector})
}

// nodesOutput derives the output "nodes", if it is used.
func nodesOutput(s *contract.Scope, find func(*contract.Reader) (nodesWire, error)) (nodes nodesWire) {
	if s.Used("nodes") {
		nodes = contract.DeriveWire(find)
	}
	return nodes
}

// wireOf puts nodes on a wire, where those still joining have an unknown address and version.
func wireOf(list resources.NodeList) nodesWire {
	nodes := contract.Known(list.Nodes)
	if len(list.Updating) > 0 {
		nodes = contract.Blank(nodes, func(n *entities.Node) *string { return &n.Version }, func(i int) bool { return list.Updating[list.Nodes[i].ID] })
	}
	if len(list.Joining) == 0 {
		return nodes
	}
	return withoutStatus(nodes, func(i int) bool { return list.Joining[list.Nodes[i].ID] })
}

func withoutStatus(nodes nodesWire, chosen func(int) bool) nodesWire {
	nodes = contract.Blank(nodes, func(n *entities.Node) *[]entities.L3Endpoint { return &n.Endpoints }, chosen)
	return contract.Blank(nodes, func(n *entities.Node) *string { return &n.Version }, chosen)
}

// wireOfIDs puts nodes on a wire of which only the ids are known.
func wireOfIDs(picked picks) nodesWire {
	list := make([]entities.Node, len(picked))
	for i, id := range picked.ids() {
		list[i] = entities.Node{ID: id, State: entities.NodeUp, PickedByLabel: picked[id]}
	}
	all := func(int) bool { return true }
	nodes := withoutStatus(contract.Known(list), all)
	nodes = contract.Blank(nodes, func(n *entities.Node) *string { return &n.Key }, all)
	nodes = contract.Blank(nodes, func(n *entities.Node) *[]entities.Role { return &n.Roles }, all)
	return contract.Blank(nodes, func(n *entities.Node) *map[string]string { return &n.Labels }, all)
}

// getRefs reads an arg that lists node ids and keys. The result is never nil.
func getRefs(r *contract.Reader, arg pulumix.Input[[]string]) ([]entities.NodeRef, error) {
	return entities.ParseNodeRefs(contract.Get(r, arg))
}
