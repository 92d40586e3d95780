package k8saddons

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// ExistingGatewayArgs are the settings of [ExistingGateway].
type ExistingGatewayArgs struct {
	// GatewayClassName is the class that the controller serves.
	GatewayClassName pulumix.Input[string] `unit:"gatewayClassName"`
	// HTTPListenerPort is the port that a gateway's HTTP listener must name.
	HTTPListenerPort pulumix.Input[int] `unit:"httpListenerPort" default:"80" min:"1" max:"65535"`
	// HTTPSListenerPort is the port that a gateway's HTTPS listener must name.
	HTTPSListenerPort pulumix.Input[int] `unit:"httpsListenerPort" default:"443" min:"1" max:"65535"`
	// Endpoints are the hosts at which clients reach every gateway of the class. When unset, they are the cluster's.
	Endpoints pulumix.Input[[]string] `unit:"endpoints,optional" min:"1"`

	// K8sCluster is the cluster that runs the controller.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// ExistingGateway describes a Gateway API controller that was installed some other way. It only reads.
type ExistingGateway struct {
	pulumi.ResourceState
	// Gateway is the controller.
	Gateway contract.Wire[entities.K8sGateway] `unit:"gateway"`
}

// NewExistingGateway registers the unit k8s.existing-gateway.
func NewExistingGateway(ctx *pulumi.Context, name string, args *ExistingGatewayArgs, opts ...pulumi.ResourceOption) (*ExistingGateway, error) {
	return existingGateway.New(ctx, name, args, opts...)
}

var existingGateway = contract.Define(family, contract.Definition[ExistingGatewayArgs, ExistingGateway]{
	ID:    "k8s.existing-gateway",
	Title: "Existing Gateway",
	Icon:  "mdi:gate",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "gatewayClassName", parseObjectName)
		contract.CheckText(c, "endpoints", entities.ParseL3Endpoint)
		http, known := contract.Setting[int](c, "httpListenerPort")
		if https, _ := contract.Setting[int](c, "httpsListenerPort"); known && http == https {
			c.Reject("httpsListenerPort", "must differ from httpListenerPort")
		}
	},
	Build: func(s *contract.Scope, args *ExistingGatewayArgs, out *ExistingGateway) error {
		endpoints := contract.Field(args.K8sCluster, func(c *entities.K8sCluster) *[]entities.L3Endpoint { return &c.Endpoints })
		if s.Given("endpoints") {
			endpoints = contract.Derive(func(r *contract.Reader) ([]entities.L3Endpoint, error) {
				return parseHosts(contract.Get(r, args.Endpoints))
			})
		}
		class := parsed(args.GatewayClassName, parseObjectName)
		out.Gateway = contract.After(gatewayOf(args.K8sCluster, class, args.HTTPListenerPort, args.HTTPSListenerPort, endpoints),
			existing(s, args.K8sCluster, gatewayClassKind, class))
		return nil
	},
})

// existing fails an update for lack of an object that has no namespace. A preview only warns, as the same update may make it.
func existing(s *contract.Scope, cluster clusterWire, k kind, name text) contract.Wire[kubeobjects.Ref] {
	return contract.Derive(func(r *contract.Reader) (kubeobjects.Ref, error) {
		ref := k.ref("", contract.Get(r, name))
		exists, err := resources.KubeObjectExists.Invoke(s, resources.KubeQuery{Cluster: contract.Get(r, targetOf(cluster)), Object: ref})
		if err != nil || exists {
			return ref, err
		}
		if err = fmt.Errorf("the cluster has no %s %q", k.name, ref.Name); !s.Context().DryRun() {
			return ref, err
		}
		s.Warn("%v. The update will fail unless it is made first.", err)
		return ref, nil
	})
}

func gatewayClusterField(g *entities.K8sGateway) *string { return &g.ClusterID }

func gatewayOf(cluster clusterWire, class text, http, https pulumix.Input[int], endpoints contract.Wire[[]entities.L3Endpoint]) contract.Wire[entities.K8sGateway] {
	type gateway = entities.K8sGateway
	return contract.With(contract.Known(gateway{}),
		contract.Set(gatewayClusterField, idOf(cluster)),
		contract.Set(func(g *gateway) *string { return &g.GatewayClassName }, class),
		contract.Set(func(g *gateway) *int { return &g.HTTPListenerPort }, http),
		contract.Set(func(g *gateway) *int { return &g.HTTPSListenerPort }, https),
		contract.Set(func(g *gateway) *[]entities.L3Endpoint { return &g.Endpoints }, endpoints),
	)
}
