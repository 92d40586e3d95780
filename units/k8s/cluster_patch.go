package k8s

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// ClusterPatchArgs are the settings of [ClusterPatch].
type ClusterPatchArgs struct {
	// Endpoints are hosts to add to the cluster's endpoints.
	Endpoints pulumix.Input[[]string] `unit:"endpoints" default:"[]"`
	// EndpointsPatchMode says whether the new hosts go before the cluster's own, or replace them.
	EndpointsPatchMode pulumix.Input[entities.PatchMode] `unit:"endpointsPatchMode" default:"prepend"`
	// APIEndpoints are addresses, as host:port, to add to the cluster's API endpoints.
	APIEndpoints pulumix.Input[[]string] `unit:"apiEndpoints" default:"[]"`
	// APIEndpointsPatchMode says whether the new addresses go before the cluster's own, or replace them.
	APIEndpointsPatchMode pulumix.Input[entities.PatchMode] `unit:"apiEndpointsPatchMode" default:"prepend"`

	// K8sCluster is the cluster to patch.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
	// EndpointsFrom are further hosts, which follow those of the arg.
	EndpointsFrom contract.Wire[[]entities.L3Endpoint] `unit:"endpointsFrom,optional"`
	// APIEndpointsFrom are further API addresses, which follow those of the arg.
	APIEndpointsFrom contract.Wire[[]entities.L4Endpoint] `unit:"apiEndpointsFrom,optional"`
}

// ClusterPatch changes the endpoints by which the units downstream know a cluster, such as to a load balancer.
// It creates nothing, and leaves the kubeconfig and the external IPs as they are.
type ClusterPatch struct {
	pulumi.ResourceState
	ClusterOutputs
}

// NewClusterPatch registers the unit k8s.cluster-patch.
func NewClusterPatch(ctx *pulumi.Context, name string, args *ClusterPatchArgs, opts ...pulumi.ResourceOption) (*ClusterPatch, error) {
	return clusterPatch.New(ctx, name, args, opts...)
}

var clusterPatch = contract.Define(family, contract.Definition[ClusterPatchArgs, ClusterPatch]{
	ID:    "k8s.cluster-patch",
	Title: "Cluster Patch",
	Icon:  "mdi:playlist-edit",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "endpoints", entities.ParseL3Endpoint)
		contract.CheckText(c, "apiEndpoints", entities.ParseL4Endpoint)
	},
	Build: func(_ *contract.Scope, args *ClusterPatchArgs, out *ClusterPatch) error {
		out.ClusterOutputs = OutputsOf(args.K8sCluster,
			patched(contract.Field(args.K8sCluster, endpointsField), args.EndpointsPatchMode, args.Endpoints, args.EndpointsFrom),
			patched(contract.Field(args.K8sCluster, apiEndpointsField), args.APIEndpointsPatchMode, args.APIEndpoints, args.APIEndpointsFrom))
		return nil
	},
})

func patched[E entities.Endpoint](
	current contract.Wire[[]E], mode pulumix.Input[entities.PatchMode], texts pulumix.Input[[]string], wired contract.Wire[[]E],
) contract.Wire[[]E] {
	return contract.Derive(func(r *contract.Reader) ([]E, error) {
		// A list that is replaced is not read, so the result is known even when that list is not.
		var kept []E
		if contract.Get(r, mode) == entities.Prepend {
			kept = contract.Get(r, current)
		}
		return entities.PatchEndpoints(kept, entities.Prepend, contract.Get(r, texts), contract.Get(r, wired))
	})
}
