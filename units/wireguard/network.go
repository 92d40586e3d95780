package wireguard

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// NetworkArgs are the settings of [Network].
type NetworkArgs struct {
	// Backend is the implementation that the peers run. wireguard.config writes files only for wireguard.
	Backend pulumix.Input[entities.WireGuardBackend] `unit:"backend" default:"wireguard"`
	// IPv4 says whether the network carries IPv4.
	IPv4 pulumix.Input[bool] `unit:"ipv4" default:"true"`
	// IPv6 says whether the network carries IPv6. Without it, a host's IPv6 traffic stays outside the tunnel.
	IPv6 pulumix.Input[bool] `unit:"ipv6" default:"false"`
}

// Network holds the settings that the peers of a WireGuard network share. It creates nothing.
type Network struct {
	pulumi.ResourceState
	// Network goes to the peers and their configurations.
	Network contract.Wire[entities.WireGuardNetwork] `unit:"network"`
}

// NewNetwork registers the unit wireguard.network.
func NewNetwork(ctx *pulumi.Context, name string, args *NetworkArgs, opts ...pulumi.ResourceOption) (*Network, error) {
	return network.New(ctx, name, args, opts...)
}

var network = contract.Define(family, contract.Definition[NetworkArgs, Network]{
	ID:    "wireguard.network",
	Title: "WireGuard Network",
	Icon:  "mdi:lan",
	Check: func(c *contract.Checker) {
		ipv4, known4 := contract.Setting[bool](c, "ipv4")
		ipv6, known6 := contract.Setting[bool](c, "ipv6")
		if known4 && known6 && !ipv4 && !ipv6 {
			c.Reject("ipv4", "is off and so is ipv6, so the network would carry nothing")
		}
	},
	Build: func(_ *contract.Scope, args *NetworkArgs, out *Network) error {
		out.Network = contract.Derive(func(r *contract.Reader) (entities.WireGuardNetwork, error) {
			return entities.WireGuardNetwork{Backend: contract.Get(r, args.Backend), IPv4: contract.Get(r, args.IPv4), IPv6: contract.Get(r, args.IPv6)}, nil
		})
		return nil
	},
})
