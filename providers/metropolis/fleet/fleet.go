// Package fleet changes many nodes of a Metropolis cluster at once. Each kind of change has a pure planner, which
// turns the nodes as they are into steps, and a method of [Fleet] that takes those steps.
package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// A Fleet is the nodes of one cluster, read once and shared until they change. It is safe for concurrent use.
type Fleet struct {
	client *metropolis.Client

	mu          sync.Mutex
	nodes       Nodes // nil when they must be read again
	predictions []prediction
}

// A Node is a node as it is or, in a preview, as the changes planned so far will leave it.
type Node struct {
	metropolis.NodeStatus
	// Joining says that the node is up only by prediction, so that its address and version cannot be told.
	Joining bool
}

// Nodes is a list of nodes, sorted by id. Lists are shared: do not change one.
type Nodes []Node

// Find returns the node with an id.
func (nodes Nodes) Find(id string) (*Node, bool) {
	i, ok := slices.BinarySearchFunc(nodes, id, func(n Node, id string) int { return strings.Compare(n.ID, id) })
	if !ok {
		return nil, false
	}
	return &nodes[i], true
}

// InService returns the nodes that are up, other than those known to be down.
func (nodes Nodes) InService(outOfService []string) Nodes {
	down := setOf(outOfService)
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.State != entities.NodeUp || down[n.ID] })
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

type prediction struct {
	id     string
	change func(*Node)
}

// New returns the fleet of a client's cluster.
func New(client *metropolis.Client) *Fleet { return &Fleet{client: client} }

// Client returns the fleet's connection.
func (f *Fleet) Client() *metropolis.Client { return f.client }

// Nodes returns the nodes as last read, with any predictions applied.
func (f *Fleet) Nodes(ctx context.Context) (Nodes, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.nodes != nil {
		return f.nodes, nil
	}
	statuses, err := f.client.Nodes(ctx, "")
	if err != nil {
		return nil, err
	}
	nodes := make(Nodes, len(statuses))
	for i, status := range statuses {
		nodes[i].NodeStatus = status
	}
	f.nodes = predicted(nodes, f.predictions)
	return f.nodes, nil
}

// Forget makes the next call of Nodes read the cluster again.
func (f *Fleet) Forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes = nil
}

func (f *Fleet) reread(ctx context.Context) (Nodes, error) {
	f.Forget()
	return f.Nodes(ctx)
}

// predict makes Nodes show changes that have not been made. A change must replace a node's lists and maps, not edit them.
func (f *Fleet) predict(predictions []prediction) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.predictions = append(f.predictions, predictions...)
	f.nodes = predicted(slices.Clone(f.nodes), predictions)
}

func predicted(nodes Nodes, predictions []prediction) Nodes {
	for _, p := range predictions {
		if node, ok := nodes.Find(p.id); ok {
			p.change(node)
		}
	}
	return nodes
}
