package resources

import (
	"context"
	"errors"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// KubernetesQuery asks for the Kubernetes cluster that a Metropolis cluster runs.
type KubernetesQuery struct {
	View
	// Name names the kubeconfig's contexts.
	Name string `json:"name"`
}

// Kubernetes is the answer to a KubernetesQuery.
type Kubernetes struct {
	APIEndpoints []entities.L4Endpoint `json:"apiEndpoints"`
	// Incomplete says that a preview cannot tell the controllers, or their addresses.
	Incomplete bool `json:"incomplete"`
	// Problem says why no controller could be asked. The fields below are then empty.
	Problem    string       `json:"problem"`
	ID         string       `json:"id"`
	CNI        entities.CNI `json:"cni"`
	Kubeconfig string       `json:"kubeconfig" secret:"true"`
}

// ClusterKubernetes reads a Metropolis cluster's Kubernetes identity, and makes the owner's kubeconfig.
var ClusterKubernetes = &contract.Lookup[KubernetesQuery, Kubernetes]{
	Token: Package + ":metropolis:getKubernetes",
	Read: func(ctx context.Context, call *contract.Call, query KubernetesQuery) (found Kubernetes, err error) {
		f, nodes, err := query.read(ctx, call)
		if err != nil {
			return found, err
		}
		nodes = nodes.InService(query.OutOfService)
		found.Incomplete = f.ControllersUnknown(nodes)
		for _, node := range nodes.Controllers() {
			found.APIEndpoints = append(found.APIEndpoints, node.Endpoints[0].WithPort(int(allocs.PortKubernetesAPIWrapped), entities.TCP))
		}
		key := fmt.Sprint(query.Connection.CAFingerprint, query.Name, found.APIEndpoints)
		api, err := contract.Shared(call, key, func(ctx context.Context) (fleet.Kubernetes, error) {
			return f.PredictKubernetes(ctx, query.Name, nodes)
		})
		if errors.Is(err, context.Canceled) {
			return found, err
		} else if err != nil {
			found.Problem = err.Error()
		}
		if api.ID != "" {
			runClustersOf(call).byKubernetesID.Store(api.ID, query.Connection.CAFingerprint)
		}
		found.ID, found.CNI, found.Kubeconfig = api.ID, api.CNI, api.Kubeconfig
		return found, nil
	},
}
