package resources

import (
	"context"
	"path/filepath"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// KubeconfigQuery asks for the cluster that a kubeconfig leads to.
type KubeconfigQuery struct {
	Kubeconfig entities.Secret `json:"kubeconfig"`
	// Detect, if set, has the external IPs read from the nodes under this policy.
	Detect entities.InternalIPsPolicy `json:"detect,omitzero"`
}

// KubernetesCluster reads a cluster's id, CNI, API endpoint and external IPs, and makes its kubeconfig self-contained.
var KubernetesCluster = &contract.Lookup[KubeconfigQuery, entities.K8sCluster]{
	Token: Package + ":k8s:getCluster",
	Read: func(ctx context.Context, _ *contract.Call, query KubeconfigQuery) (cluster entities.K8sCluster, err error) {
		config, err := loadKubeconfig(query.Kubeconfig)
		if err != nil {
			return cluster, err
		}
		client, err := kube.NewClient(config)
		if err != nil {
			return cluster, err
		}
		found, err := client.Describe(ctx)
		cluster = entities.K8sCluster{ID: found.ID, CNI: found.CNI, APIEndpoints: []entities.L4Endpoint{config.APIEndpoint()}, Kubeconfig: config.JSON()}
		if err != nil || query.Detect == "" {
			return cluster, err
		}
		addresses, err := client.NodeAddresses(ctx)
		cluster.ExternalIPs = entities.DetectExternalIPs(addresses, query.Detect)
		return cluster, err
	},
}

// loadKubeconfig resolves relative paths in a kubeconfig file against that file's folder, as kubectl does.
func loadKubeconfig(secret entities.Secret) (*kube.Config, error) {
	text, err := secrets.Resolve(secret)
	if err != nil {
		return nil, err
	}
	source, path, _ := secret.Reference()
	if source != "file" {
		return kube.Load(text)
	}
	if path, err = secrets.ExpandHome(path); err != nil {
		return nil, err
	}
	return kube.Load(text, kube.RelativeTo(filepath.Dir(path)))
}
