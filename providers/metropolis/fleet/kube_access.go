package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
)

// The reasons for which a node is cordoned. They are stored on its Kubernetes Node.
const (
	forUpdate   = "update"
	forDemotion = "demotion"
	// forRestart goes without a cordon, on a worker that must yet be seen to work.
	forRestart = "restart"
)

// glance bounds a read without which a plan can still be made.
const glance = 5 * time.Second

// kubeAccess reaches Kubernetes through whichever controller answers.
type kubeAccess struct {
	api  *kube.Client
	dial func(controller entities.Node) (*kube.Client, error)

	mu          sync.Mutex
	controllers Nodes // as last read, with no prediction
	clients     map[string]*kube.Client
	shunned     string // a controller that is about to go away

	cordonsMu  latch
	cordons    map[string]string // nil when they must be read again
	cordonsErr error
}

func newKubeAccess(dial func(entities.Node) (*kube.Client, error)) *kubeAccess {
	k := &kubeAccess{dial: dial, clients: map[string]*kube.Client{}, cordonsMu: newLatch()}
	k.api = kube.Failover(k.servers)
	return k
}

func (k *kubeAccess) learn(nodes Nodes) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.controllers = nil
	for _, node := range nodes {
		if node.HasRole(entities.KubernetesController) {
			k.controllers = append(k.controllers, node)
		}
	}
}

// present returns the controllers that the cluster has now.
func (k *kubeAccess) present() []entities.Node {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.controllers.Controllers()
}

// state says whether the cluster has Kubernetes at all, and whether any controller may be running.
func (k *kubeAccess) state() (exists, running bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.controllers) > 0, slices.ContainsFunc(k.controllers, func(n Node) bool { return n.seemsAlive() || n.Health == entities.HealthUnknown })
}

func (k *kubeAccess) controllerIDs() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return ListIDs(k.controllers.ids())
}

func (k *kubeAccess) shun(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.shunned = id
}

// servers puts the healthy controllers first.
func (k *kubeAccess) servers() []*kube.Client {
	k.mu.Lock()
	defer k.mu.Unlock()
	var healthy, others []*kube.Client
	for _, node := range k.controllers {
		switch client, err := k.clientLocked(node.Node); {
		case err != nil, node.ID == k.shunned && len(k.controllers) > 1:
		case node.seemsAlive():
			healthy = append(healthy, client)
		default:
			others = append(others, client)
		}
	}
	return append(healthy, others...)
}

func (k *kubeAccess) clientLocked(node entities.Node) (client *kube.Client, err error) {
	key := fmt.Sprint(node.ID, entities.Hosts(node.Endpoints))
	if client = k.clients[key]; client == nil {
		client, err = k.dial(node)
		k.clients[key] = client
	}
	return client, err
}

// serves asks one controller whether it serves Kubernetes.
func (k *kubeAccess) serves(ctx context.Context, node entities.Node) error {
	k.mu.Lock()
	client, err := k.clientLocked(node)
	k.mu.Unlock()
	if err == nil {
		err = within(ctx, glance, func(ctx context.Context) error {
			_, err := client.Describe(ctx)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the controller %s does not serve Kubernetes: %w", node.ID, err)
	}
	return nil
}

// ourCordons returns the cordons of ours that stand, as last read.
func (k *kubeAccess) ourCordons(ctx context.Context) (map[string]string, error) {
	defer k.cordonsMu.hold()()
	if _, running := k.state(); running && k.cordons == nil {
		k.cordonsErr = within(ctx, glance, func(ctx context.Context) (err error) {
			k.cordons, err = k.api.Cordons(ctx)
			return err
		})
	}
	return k.cordons, k.cordonsErr
}

func (k *kubeAccess) forgetCordons() {
	defer k.cordonsMu.hold()()
	k.cordons, k.cordonsErr = nil, nil
}

func (k *kubeAccess) drain(ctx context.Context, d kube.Drain, reason string) error {
	defer k.forgetCordons()
	err := k.api.Cordon(ctx, d.Node, reason)
	if err == nil {
		err = k.api.Drain(ctx, d)
	}
	if err != nil {
		return fmt.Errorf("draining node %s: %w", d.Node, err)
	}
	return nil
}

func (k *kubeAccess) uncordon(ctx context.Context, ids []string) error {
	defer k.forgetCordons()
	return each(ids, func(id string) error {
		if err := k.api.Uncordon(ctx, id); err != nil {
			return fmt.Errorf("node %s stays cordoned until the next run: %w", id, err)
		}
		return nil
	})
}
