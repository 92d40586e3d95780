package k8saddons

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// Channel is a release channel of the Gateway API.
type Channel string

const (
	StandardChannel     Channel = "standard"
	ExperimentalChannel Channel = "experimental"
)

func (Channel) Values() []Channel { return []Channel{StandardChannel, ExperimentalChannel} }

// GatewayAPIArgs are the settings of [GatewayAPI].
type GatewayAPIArgs struct {
	// Channel is the set of CRDs. The experimental one adds kinds and fields that may yet change.
	Channel pulumix.Input[Channel] `unit:"channel" default:"standard"`
	// Source replaces GitHub as the origin of the pinned release: the URL or path of a zip file of its source,
	// or a folder with the release checked out.
	Source pulumix.Input[string] `unit:"source,optional"`
	// ReplaceVersion is an installed version to overwrite even if it is newer or of the other channel.
	ReplaceVersion pulumix.Input[string] `unit:"replaceVersion,optional"`

	// K8sCluster is the cluster to install in.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// GatewayAPI installs the CRDs of the Gateway API, and no controller. It upgrades older ones of the same channel,
// leaves newer ones alone, and never deletes one.
type GatewayAPI struct {
	pulumi.ResourceState
	// K8sCluster is the cluster, once it serves the Gateway API.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// NewGatewayAPI registers the unit k8s.gateway-api.
func NewGatewayAPI(ctx *pulumi.Context, name string, args *GatewayAPIArgs, opts ...pulumi.ResourceOption) (*GatewayAPI, error) {
	return gatewayAPI.New(ctx, name, args, opts...)
}

var gatewayAPI = contract.Define(family, contract.Definition[GatewayAPIArgs, GatewayAPI]{
	ID:    "k8s.gateway-api",
	Title: "Gateway API",
	Icon:  "mdi:api",
	Check: func(c *contract.Checker) { contract.CheckText(c, "replaceVersion", parseWord) },
	Build: func(s *contract.Scope, args *GatewayAPIArgs, out *GatewayAPI) (err error) {
		channel := contract.Derive(func(r *contract.Reader) (string, error) { return string(contract.Get(r, args.Channel)), nil })
		out.K8sCluster, err = define(s, args.K8sCluster, channel, args.Source, args.ReplaceVersion)
		return err
	},
})

// define installs a set of CRDs, and returns the cluster once it has them.
func define(s *contract.Scope, cluster clusterWire, channel, source, replaceVersion pulumix.Input[string]) (clusterWire, error) {
	type inputs = resources.DefinitionsInputs
	revision, err := resources.KubeDefinitions.Register(s, contract.With(contract.Known(inputs{}),
		contract.Set(func(in *inputs) *resources.KubeTarget { return &in.Cluster }, targetOf(cluster)),
		contract.Set(func(in *inputs) *string { return &in.Channel }, channel),
		contract.Set(func(in *inputs) *string { return &in.Source }, source),
		contract.Set(func(in *inputs) *string { return &in.ReplaceVersion }, replaceVersion),
	))
	return contract.After(cluster, revision), err
}
