package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/metrostate-io/metrostate/entities"
)

const bootPoll = 250 * time.Millisecond

// Entities returns the nodes without what changes from moment to moment.
func (nodes Nodes) Entities() []entities.Node {
	list := make([]entities.Node, len(nodes))
	for i, node := range nodes {
		list[i] = node.Node
	}
	return list
}

// AwaitKubernetes waits for a cluster that has just booted, whose leader answers well before its first node has
// reported an address and started Kubernetes. When ctx ends, it returns what was still missing.
func (f *Fleet) AwaitKubernetes(ctx context.Context) error {
	missing := errors.New("the cluster has not answered")
	for ctx.Err() == nil {
		nodes, err := f.reread(ctx)
		if err == nil {
			if wanted, _, _ := nodes.Select(Selector{Roles: []entities.Role{entities.KubernetesController}}); len(wanted) == 0 {
				return nil
			}
			if _, err = f.Kubernetes(ctx, "probe", nodes.InService(nil).Controllers()); err == nil {
				return nil
			}
		}
		if sleep(ctx, bootPoll) == nil {
			missing = err
		}
	}
	return missing
}
