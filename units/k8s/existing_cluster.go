package k8s

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// ExistingClusterArgs are the settings of [ExistingCluster].
type ExistingClusterArgs struct {
	// ExternalIPs are the node addresses on which services may be exposed. When unset, they are read from the nodes.
	ExternalIPs pulumix.Input[[]string] `unit:"externalIps,optional"`
	// InternalIPsPolicy says which of the nodes' internal addresses count as external.
	InternalIPsPolicy pulumix.Input[entities.InternalIPsPolicy] `unit:"internalIpsPolicy" default:"public"`
	// Quirks are the ways in which the cluster differs from the usual.
	Quirks pulumix.Input[entities.Quirks] `unit:"quirks,optional"`
	// Kubeconfig is a kubeconfig file, as YAML or JSON. Its current context picks the cluster.
	Kubeconfig pulumix.Input[string] `unit:"kubeconfig" secret:"true"`
}

// ExistingCluster describes any Kubernetes cluster, from its kubeconfig. It only reads.
type ExistingCluster struct {
	pulumi.ResourceState
	ClusterOutputs
}

// NewExistingCluster registers the unit k8s.existing-cluster.
func NewExistingCluster(ctx *pulumi.Context, name string, args *ExistingClusterArgs, opts ...pulumi.ResourceOption) (*ExistingCluster, error) {
	return existingCluster.New(ctx, name, args, opts...)
}

var existingCluster = contract.Define(family, contract.Definition[ExistingClusterArgs, ExistingCluster]{
	ID:    "k8s.existing-cluster",
	Title: "Existing Cluster",
	Icon:  "mdi:kubernetes",
	Check: CheckDescription,
	Build: func(s *contract.Scope, args *ExistingClusterArgs, out *ExistingCluster) error {
		cluster := contract.Derive(func(r *contract.Reader) (entities.K8sCluster, error) {
			query := resources.KubeconfigQuery{Kubeconfig: contract.GetSecret(r, args.Kubeconfig)}
			if !s.Given("externalIps") {
				query.Detect = contract.Get(r, args.InternalIPsPolicy)
			}
			found, err := resources.KubernetesCluster.Invoke(s, query)
			found.Name = s.Name()
			return found, err
		})
		externalIPs := contract.Field(cluster, func(c *entities.K8sCluster) *[]string { return &c.ExternalIPs })
		if s.Given("externalIps") {
			externalIPs = contract.From(args.ExternalIPs)
		}
		out.ClusterOutputs = Exposed(cluster, externalIPs, externalIPs, contract.Field(cluster, apiEndpointsField), contract.From(args.Quirks))
		return nil
	},
})
