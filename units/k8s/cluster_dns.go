package k8s

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/units/dns"
)

// ClusterDNSArgs are the settings of [ClusterDNS].
type ClusterDNSArgs struct {
	// FQDN is the name for the cluster's endpoints.
	FQDN pulumix.Input[string] `unit:"fqdn,optional"`
	// EndpointFilter lists the visibilities to publish under fqdn. When empty, a new name takes the widest present,
	// and a published name keeps its own.
	EndpointFilter pulumix.Input[[]entities.Visibility] `unit:"endpointFilter" default:"[]"`
	// PatchMode says whether fqdn goes before the cluster's endpoints, or replaces them.
	PatchMode pulumix.Input[entities.PatchMode] `unit:"patchMode" default:"prepend"`
	// APIFQDN is the name for the cluster's API endpoints.
	APIFQDN pulumix.Input[string] `unit:"apiFqdn,optional"`
	// APIEndpointFilter lists the visibilities to publish under apiFqdn, as endpointFilter does under fqdn.
	APIEndpointFilter pulumix.Input[[]entities.Visibility] `unit:"apiEndpointFilter" default:"[]"`
	// APIPatchMode says whether apiFqdn goes before the cluster's API endpoints, or replaces them.
	APIPatchMode pulumix.Input[entities.PatchMode] `unit:"apiPatchMode" default:"prepend"`

	// K8sCluster is the cluster to name.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
	// DNSProviders are the zones to choose from. Each name goes to all that have its closest zone.
	DNSProviders contract.Wire[[]entities.DNSProvider] `unit:"dnsProviders"`
}

// ClusterDNS publishes DNS names for a cluster's endpoints and for its API.
// It changes neither the kubeconfig nor the API server's certificate.
type ClusterDNS struct {
	pulumi.ResourceState
	ClusterOutputs
}

// NewClusterDNS registers the unit k8s.cluster-dns.
func NewClusterDNS(ctx *pulumi.Context, name string, args *ClusterDNSArgs, opts ...pulumi.ResourceOption) (*ClusterDNS, error) {
	return clusterDNS.New(ctx, name, args, opts...)
}

var clusterDNS = contract.Define(family, contract.Definition[ClusterDNSArgs, ClusterDNS]{
	ID:    "k8s.cluster-dns",
	Title: "Cluster DNS",
	Icon:  "mdi:dns",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "fqdn", entities.ParseHostname)
		contract.CheckText(c, "apiFqdn", entities.ParseHostname)
		c.Needs("fqdn", "endpointFilter", "patchMode")
		c.Needs("apiFqdn", "apiEndpointFilter", "apiPatchMode")
	},
	Build: func(s *contract.Scope, args *ClusterDNSArgs, out *ClusterDNS) error {
		endpoints, apiEndpoints := contract.Field(args.K8sCluster, endpointsField), contract.Field(args.K8sCluster, apiEndpointsField)
		var names []contract.Wire[resources.DNSName]
		var entry contract.Wire[resources.DNSName]
		if s.Given("fqdn") {
			endpoints, entry = dns.Name(s, endpoints, dns.Naming{FQDN: args.FQDN, Filter: args.EndpointFilter, Mode: args.PatchMode, Providers: args.DNSProviders})
			names = append(names, entry)
		}
		if s.Given("apiFqdn") {
			apiEndpoints, entry = dns.Name(s, apiEndpoints, dns.Naming{FQDN: args.APIFQDN, Filter: args.APIEndpointFilter, Mode: args.APIPatchMode, Providers: args.DNSProviders})
			names = append(names, entry)
		}
		id := contract.Field(args.K8sCluster, func(c *entities.K8sCluster) *string { return &c.ID })
		published, err := dns.PublishFor(s, id, args.DNSProviders, names...)
		out.ClusterOutputs = OutputsOf(args.K8sCluster, contract.After(endpoints, published), contract.After(apiEndpoints, published))
		return err
	},
})
