// Package fleet changes many nodes of a Metropolis cluster at once. Each kind of change has a pure planner, which
// turns the nodes as they are into steps, and a method of [Fleet] that takes those steps.
package fleet

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// A Fleet is the nodes of one cluster, read once and shared until they change. It is safe for concurrent use.
type Fleet struct {
	client *metropolis.Client
	kube   *kubeAccess
	labels labelLedger
	// disrupting is this process's half of the cluster's lock.
	disrupting latch
	// failedUpdate names the owner of an update that has failed in this process. The lock guards it.
	failedUpdate *string

	mu      latch
	nodes   Nodes               // nil when they must be read again
	members []metropolis.Member // likewise
	// unlisted is why the last read failed. It is shared too, or each unit would sit out the retries in turn.
	unlisted    error
	predictions []prediction
	// controllersUnknown says that a preview has passed a change of controllers whose outcome it cannot tell.
	controllersUnknown atomic.Bool
}

// A Node is a node as it is or, in a preview, as the changes planned so far will leave it.
type Node struct {
	metropolis.NodeStatus
	// Joining says that the node is up only by prediction, so that its address and version cannot be told.
	Joining bool
	// Updating says that the node's version is only predicted, and may lack the part that names the build.
	Updating bool

	// What else is only predicted: that it is a controller, that it has joined or left etcd, and that it is gone.
	newController, newMembership, deleted bool
	// hoped says that the node is healthy only by assumption.
	hoped bool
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

func (nodes Nodes) ids() []string {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	return ids
}

// InService returns the nodes that are up, other than those known to be down.
func (nodes Nodes) InService(outOfService []string) Nodes {
	down := setOf(outOfService)
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.State != entities.NodeUp || down[n.ID] })
}

// withJoining returns the nodes with the given ones up, whether or not they are, or have even registered.
func (nodes Nodes) withJoining(ids []string) Nodes {
	all := slices.Clone(nodes)
	for _, id := range ids {
		if _, known := nodes.Find(id); !known {
			all = append(all, Node{NodeStatus: metropolis.NodeStatus{Node: entities.Node{ID: id}}})
		}
	}
	slices.SortFunc(all, func(a, b Node) int { return strings.Compare(a.ID, b.ID) })
	for _, id := range ids {
		if node, _ := all.Find(id); node.State != entities.NodeUp {
			node.join()
		}
	}
	return all
}

func (n *Node) join() { n.State, n.Health, n.Joining = entities.NodeUp, entities.Healthy, true }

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
func New(client *metropolis.Client) *Fleet {
	return newFleet(client, func(controller entities.Node) (*kube.Client, error) {
		kubeconfig, err := metropolis.Kubeconfig(client.Credentials(), "metrostate", client.Proxy(), []entities.Node{controller}, "")
		if err != nil {
			return nil, err
		}
		config, err := kube.Load(kubeconfig)
		if err != nil {
			return nil, err
		}
		return kube.NewClient(config)
	})
}

// A LocalCluster is reached without a network, as a sandbox in this process is.
type LocalCluster interface {
	metropolis.Channels
	// KubernetesTransport reaches the Kubernetes API of one controller.
	KubernetesTransport(id string) http.RoundTripper
}

// Over returns the fleet of a cluster in this process. It can do all but make a kubeconfig.
func Over(cluster LocalCluster) *Fleet {
	return newFleet(metropolis.Over(cluster), func(controller entities.Node) (*kube.Client, error) {
		return kube.Over(cluster.KubernetesTransport(controller.ID), controller.ID), nil
	})
}

func newFleet(client *metropolis.Client, dial func(entities.Node) (*kube.Client, error)) *Fleet {
	return &Fleet{
		client: client, kube: newKubeAccess(dial), mu: newLatch(), disrupting: newLatch(),
		labels: labelLedger{mu: newLatch(), claims: map[string]labelClaim{}},
	}
}

// Client returns the fleet's connection.
func (f *Fleet) Client() *metropolis.Client { return f.client }

// Nodes returns the nodes as last read, with any predictions applied.
func (f *Fleet) Nodes(ctx context.Context) (Nodes, error) {
	defer f.mu.hold()()
	if f.nodes != nil || f.unlisted != nil {
		return f.nodes, f.unlisted
	}
	statuses, err := f.client.Nodes(ctx, "")
	if err != nil {
		if ctx.Err() == nil {
			f.unlisted = err
		}
		return nil, err
	}
	nodes := make(Nodes, len(statuses))
	for i, status := range statuses {
		nodes[i].NodeStatus = status
	}
	f.kube.learn(nodes)
	f.nodes = predicted(nodes, f.predictions)
	return f.nodes, nil
}

// Forget makes the next call of Nodes read the cluster again.
func (f *Fleet) Forget() {
	defer f.mu.hold()()
	f.nodes, f.members, f.unlisted = nil, nil, nil
}

func (f *Fleet) reread(ctx context.Context) (Nodes, error) {
	f.Forget()
	return f.Nodes(ctx)
}

// predict makes Nodes show changes that have not been made. A change must replace a node's lists and maps, not edit them.
func (f *Fleet) predict(predictions []prediction) {
	defer f.mu.hold()()
	f.predictions = append(f.predictions, predictions...)
	f.nodes = predicted(slices.Clone(f.nodes), predictions)
}

func predicted(nodes Nodes, predictions []prediction) Nodes {
	for _, p := range predictions {
		if node, ok := nodes.Find(p.id); ok {
			p.change(node)
		}
	}
	return slices.DeleteFunc(nodes, func(n Node) bool { return n.deleted })
}
