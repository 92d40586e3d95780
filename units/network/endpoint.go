package network

import (
	"cmp"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// L3EndpointArgs are the settings of [L3Endpoint].
type L3EndpointArgs struct {
	// Endpoint is a host name or an IP address.
	Endpoint pulumix.Input[string] `unit:"endpoint"`
	// Visibility says who can reach the host. When unset, it follows from the address.
	Visibility pulumix.Input[entities.Visibility] `unit:"visibility,optional"`
}

// L3Endpoint puts a host name or an IP address on a wire.
type L3Endpoint struct {
	pulumi.ResourceState
	// Endpoint is the host.
	Endpoint contract.Wire[entities.L3Endpoint] `unit:"endpoint"`
}

// NewL3Endpoint registers the unit network.l3-endpoint.
func NewL3Endpoint(ctx *pulumi.Context, name string, args *L3EndpointArgs, opts ...pulumi.ResourceOption) (*L3Endpoint, error) {
	return l3Endpoint.New(ctx, name, args, opts...)
}

var l3Endpoint = contract.Define(family, contract.Definition[L3EndpointArgs, L3Endpoint]{
	ID:    "network.l3-endpoint",
	Title: "Host",
	Icon:  "mdi:ip-network-outline",
	Check: func(c *contract.Checker) { contract.CheckText(c, "endpoint", entities.ParseL3Endpoint) },
	Build: func(_ *contract.Scope, args *L3EndpointArgs, out *L3Endpoint) error {
		out.Endpoint = contract.Derive(func(r *contract.Reader) (entities.L3Endpoint, error) {
			e, err := entities.ParseL3Endpoint(contract.Get(r, args.Endpoint))
			e.Visibility = cmp.Or(contract.Get(r, args.Visibility), e.Visibility)
			return e, err
		})
		return nil
	},
})

// L4EndpointArgs are the settings of [L4Endpoint].
type L4EndpointArgs struct {
	// Endpoint is host:port, after udp:// if it is not TCP.
	Endpoint pulumix.Input[string] `unit:"endpoint"`
	// Visibility says who can reach the service. When unset, it follows from the address.
	Visibility pulumix.Input[entities.Visibility] `unit:"visibility,optional"`
}

// L4Endpoint puts the address of a service on a wire.
type L4Endpoint struct {
	pulumi.ResourceState
	// Endpoint is the service.
	Endpoint contract.Wire[entities.L4Endpoint] `unit:"endpoint"`
}

// NewL4Endpoint registers the unit network.l4-endpoint.
func NewL4Endpoint(ctx *pulumi.Context, name string, args *L4EndpointArgs, opts ...pulumi.ResourceOption) (*L4Endpoint, error) {
	return l4Endpoint.New(ctx, name, args, opts...)
}

var l4Endpoint = contract.Define(family, contract.Definition[L4EndpointArgs, L4Endpoint]{
	ID:    "network.l4-endpoint",
	Title: "Service Address",
	Icon:  "mdi:lan-connect",
	Check: func(c *contract.Checker) { contract.CheckText(c, "endpoint", entities.ParseL4Endpoint) },
	Build: func(_ *contract.Scope, args *L4EndpointArgs, out *L4Endpoint) error {
		out.Endpoint = contract.Derive(func(r *contract.Reader) (entities.L4Endpoint, error) {
			e, err := entities.ParseL4Endpoint(contract.Get(r, args.Endpoint))
			e.Visibility = cmp.Or(contract.Get(r, args.Visibility), e.Visibility)
			return e, err
		})
		return nil
	},
})
