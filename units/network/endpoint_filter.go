package network

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// EndpointFilterArgs are the settings of [EndpointFilter].
type EndpointFilterArgs struct {
	// EndpointFilter lists the visibilities to keep. When empty, each list keeps the widest that it has.
	EndpointFilter pulumix.Input[[]entities.Visibility] `unit:"endpointFilter" default:"[]"`

	// L3Endpoints are the hosts to filter.
	L3Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"l3Endpoints,optional"`
	// L4Endpoints are the services to filter.
	L4Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"l4Endpoints,optional"`
}

// EndpointFilter keeps the endpoints of some visibilities, in their order.
type EndpointFilter struct {
	pulumi.ResourceState
	// L3Endpoints are the hosts that were kept.
	L3Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"l3Endpoints"`
	// L4Endpoints are the services that were kept.
	L4Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"l4Endpoints"`
}

// NewEndpointFilter registers the unit network.endpoint-filter.
func NewEndpointFilter(ctx *pulumi.Context, name string, args *EndpointFilterArgs, opts ...pulumi.ResourceOption) (*EndpointFilter, error) {
	return endpointFilter.New(ctx, name, args, opts...)
}

var endpointFilter = contract.Define(family, contract.Definition[EndpointFilterArgs, EndpointFilter]{
	ID:    "network.endpoint-filter",
	Title: "Endpoint Filter",
	Icon:  "mdi:filter-outline",
	Build: func(_ *contract.Scope, args *EndpointFilterArgs, out *EndpointFilter) error {
		out.L3Endpoints = filtered(args.L3Endpoints, args.EndpointFilter)
		out.L4Endpoints = filtered(args.L4Endpoints, args.EndpointFilter)
		return nil
	},
})

func filtered[E entities.Endpoint](list contract.Wire[[]E], filter pulumix.Input[[]entities.Visibility]) contract.Wire[[]E] {
	return contract.Derive(func(r *contract.Reader) ([]E, error) {
		return entities.FilterEndpoints(contract.Get(r, list), contract.Get(r, filter)), nil
	})
}
