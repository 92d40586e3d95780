package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

const (
	// headStart lets the usual case, a first controller that is up, cost one connection.
	headStart = 250 * time.Millisecond
	// patience is how much longer a controller is waited for once one with a higher id has answered.
	patience = 2 * time.Second
	// probeTimeout bounds the search when none answers.
	probeTimeout = 15 * time.Second
)

// Kubernetes is a cluster's Kubernetes API, as its owner reaches it.
type Kubernetes struct {
	kube.Description
	// Kubeconfig has a context for each controller. It holds the owner key.
	Kubeconfig string
	// Client talks to the controller of the current context.
	Client *kube.Client

	controller string
}

// Controllers returns the Kubernetes controllers that have an address.
func (nodes Nodes) Controllers() (controllers []entities.Node) {
	for _, node := range nodes {
		if node.HasRole(entities.KubernetesController) && len(node.Endpoints) > 0 {
			controllers = append(controllers, node.Node)
		}
	}
	return controllers
}

// ControllersUnknown reports whether a preview cannot tell which controllers the cluster will have, or where.
func (f *Fleet) ControllersUnknown(nodes Nodes) bool {
	return f.controllersUnknown.Load() || slices.ContainsFunc(nodes, func(n Node) bool { return n.Joining && n.HasRole(entities.KubernetesController) })
}

// PredictKubernetes is [Fleet.Kubernetes] for nodes among which some may be controllers only by prediction. Those
// cannot answer yet, and are taken to do so in time.
func (f *Fleet) PredictKubernetes(ctx context.Context, name string, nodes Nodes) (Kubernetes, error) {
	future := nodes.Controllers()
	isNew := func(controller entities.Node) bool {
		node, _ := nodes.Find(controller.ID)
		return node.newController
	}
	if !slices.ContainsFunc(nodes, func(n Node) bool { return n.newController }) {
		return f.Kubernetes(ctx, name, future)
	}
	api, err := f.Kubernetes(ctx, name, f.kube.present())
	if err != nil || len(future) == 0 {
		return api, err
	}
	current := slices.IndexFunc(future, func(c entities.Node) bool { return isNew(c) || c.ID >= api.controller })
	api.Kubeconfig, err = metropolis.Kubeconfig(f.client.Credentials(), name, f.client.Proxy(), future, future[current].ID)
	return api, err
}

// Kubernetes finds the first of the controllers that answers. name goes into the kubeconfig's contexts.
func (f *Fleet) Kubernetes(parent context.Context, name string, controllers []entities.Node) (Kubernetes, error) {
	if len(controllers) == 0 {
		return Kubernetes{}, errors.New("the cluster has no Kubernetes controller that is in service and reports an address")
	}
	ctx, cancel := context.WithTimeout(parent, probeTimeout)
	defer cancel()
	type probe struct {
		done chan struct{}
		api  Kubernetes
		err  error
	}
	probes := make([]probe, len(controllers))
	for i := range probes {
		probes[i].done = make(chan struct{})
	}
	for i, controller := range controllers {
		go func() {
			p := &probes[i]
			defer close(p.done)
			if i > 0 {
				select {
				case <-probes[0].done:
					if probes[0].err == nil {
						return
					}
				case <-time.After(headStart):
				}
			}
			if p.api, p.err = f.askController(ctx, name, controllers, controller.ID); p.err == nil {
				time.AfterFunc(patience, cancel)
			}
		}()
	}
	failures := []error{errors.New("no Kubernetes controller answers")}
	for i := range probes {
		p := &probes[i]
		if <-p.done; p.err == nil {
			return p.api, nil
		}
		failures = append(failures, fmt.Errorf("  %s: %v", controllers[i].ID, p.err))
	}
	return Kubernetes{}, cmp.Or(parent.Err(), errors.Join(failures...))
}

func (f *Fleet) askController(ctx context.Context, name string, controllers []entities.Node, id string) (api Kubernetes, err error) {
	if api.Kubeconfig, err = metropolis.Kubeconfig(f.client.Credentials(), name, f.client.Proxy(), controllers, id); err != nil {
		return api, err
	}
	config, err := kube.Load(api.Kubeconfig)
	if err != nil {
		return api, err
	}
	if api.Client, err = kube.NewClient(config); err != nil {
		return api, err
	}
	api.controller = id
	api.Description, err = api.Client.Describe(ctx)
	return api, err
}
