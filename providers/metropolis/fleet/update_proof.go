package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
)

// works proves what health does not: that a controller serves Kubernetes, and that a worker's kubelet is ready.
// before is that kubelet as it was before the restart, or nil if it is not to be asked after.
func (r *rollout) works(ctx context.Context, node Node, before *kube.Kubelet) error {
	if node.HasRole(entities.KubernetesController) {
		if err := r.kube.serves(ctx, node.Node); err != nil {
			return err
		}
	}
	if before == nil || !r.hasKubelet(node) {
		return nil
	}
	now, err := r.kubelet(ctx, node.ID)
	// A Node goes on saying Ready for a while after its kubelet has gone.
	if now != nil && (!now.Ready || before.BootID != "" && now.BootID == before.BootID) {
		return fmt.Errorf("node %s runs %s, but its Kubernetes Node has not become Ready since the restart", node.ID, node.Version)
	}
	return err
}

func (r *rollout) hasKubelet(node Node) bool {
	return node.HasRole(entities.KubernetesWorker) && r.held.hasKubernetes()
}

func (r *rollout) kubelet(ctx context.Context, id string) (*kube.Kubelet, error) {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	kubelet, err := r.kube.api.Kubelet(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("reading the Kubernetes Node %s: %w", id, err)
	}
	return kubelet, nil
}

// readKubelets returns the kubelets that must be ready after a restart: those that are now, or that an earlier run may have broken.
func (r *rollout) readKubelets(ctx context.Context, wave Nodes) (map[string]*kube.Kubelet, error) {
	var mu sync.Mutex
	kubelets := map[string]*kube.Kubelet{}
	return kubelets, each(wave, func(node Node) error {
		return until(ctx, r.run.Timeout, func() error {
			if !r.hasKubelet(node) {
				return nil
			}
			kubelet, err := r.kubelet(ctx, node.ID)
			if kubelet != nil && (kubelet.Ready || r.unproven[node.ID]) {
				mu.Lock()
				defer mu.Unlock()
				kubelets[node.ID] = kubelet
			}
			return err
		})
	})
}

// flag tells a later run which workers have yet to prove that they work, should this one be killed.
// Our cordon says so too, but a worker has none if it is not drained, or if someone else has cordoned it.
func (r *rollout) flag(ctx context.Context, ids []string) error {
	defer r.kube.forgetCordons()
	for _, id := range ids {
		r.cordoned[id] = true
	}
	return each(ids, func(id string) error {
		return until(ctx, r.run.Timeout, func() error {
			if err := within(ctx, glance, func(ctx context.Context) error { return r.kube.api.Flag(ctx, id, forRestart) }); err != nil {
				return fmt.Errorf("labelling the Kubernetes Node %s: %w", id, err)
			}
			return nil
		})
	})
}

// proveInherited holds the nodes that an earlier run brought to the wanted version to the test that it did not see them pass.
func (r *rollout) proveInherited(ctx context.Context, w world) error {
	var failures []error
	for _, id := range slices.Sorted(maps.Keys(r.unproven)) {
		node, known := w.nodes.Find(id)
		var err error
		switch {
		case !known || node.State != entities.NodeUp || w.outOfService[id] || !slices.Contains(r.goal.Nodes, id):
		case !r.goal.Version.Matches(node.Version):
			continue // It has yet to have its turn, or to come back.
		case !node.seemsAlive():
			err = fmt.Errorf("node %s %s", id, w.ailment(id))
		default:
			err = r.works(ctx, *node, &kube.Kubelet{})
		}
		if err == nil {
			delete(r.unproven, id)
		} else {
			failures = append(failures, fmt.Errorf("%w. An earlier run updated it: go to another version, or list it in outOfService", err))
		}
	}
	return errors.Join(failures...)
}

// updatedControllersServe keeps a version that breaks Kubernetes from a second controller, whoever updated the first.
func (r *rollout) updatedControllersServe(ctx context.Context, w world) error {
	return each(slices.DeleteFunc(w.nodes.InService(r.goal.OutOfService), func(n Node) bool {
		return !n.HasRole(entities.KubernetesController) || !r.goal.Version.Matches(n.Version)
	}), func(node Node) error {
		if err := r.kube.serves(ctx, node.Node); err != nil {
			return fmt.Errorf("no other controller gets %v while %w", r.goal.Version, err)
		}
		return nil
	})
}
