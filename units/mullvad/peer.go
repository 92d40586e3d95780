package mullvad

import (
	"cmp"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// PeerArgs are the settings of [Peer].
type PeerArgs struct {
	// Hostname is the relay's name, such as se-got-wg-001. When unset, it is the name of this unit.
	Hostname pulumix.Input[string] `unit:"hostname,optional"`
	// IncludeDNS sends name lookups to Mullvad's server, through the tunnel.
	IncludeDNS pulumix.Input[bool] `unit:"includeDns" default:"true"`
	// RelayListURL is the address of the list of relays.
	RelayListURL pulumix.Input[string] `unit:"relayListUrl" default:"https://api.mullvad.net/www/relays/all/"`

	// Network says which address families go through the relay. When unconnected, only IPv4 does.
	Network contract.Wire[entities.WireGuardNetwork] `unit:"network,optional"`
}

// Peer finds an active WireGuard relay in Mullvad's public list. It uses no account, and registers no key.
type Peer struct {
	pulumi.ResourceState
	// Peer is the relay, as the route for all traffic.
	Peer contract.Wire[entities.WireGuardPeer] `unit:"peer"`
	// Endpoints are the relay's name, IPv4 address and IPv6 address.
	Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"endpoints"`
}

// NewPeer registers the unit mullvad.peer.
func NewPeer(ctx *pulumi.Context, name string, args *PeerArgs, opts ...pulumi.ResourceOption) (*Peer, error) {
	return peer.New(ctx, name, args, opts...)
}

var peer = contract.Define(family, contract.Definition[PeerArgs, Peer]{
	ID:    "mullvad.peer",
	Title: "Mullvad Peer",
	Icon:  "mdi:vpn",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "hostname", entities.ParseHostname)
		contract.CheckText(c, "relayListUrl", entities.ParseServiceURL)
	},
	Build: func(s *contract.Scope, args *PeerArgs, out *Peer) error {
		out.Peer = contract.Derive(func(r *contract.Reader) (entities.WireGuardPeer, error) {
			// Check has seen it parse, and one left out stays empty.
			hostname, _ := entities.ParseHostname(contract.Get(r, args.Hostname))
			relay, err := resources.MullvadRelay.Invoke(s, resources.RelayQuery{ListURL: contract.Get(r, args.RelayListURL), Hostname: cmp.Or(hostname, s.Name())})
			if err != nil {
				return entities.WireGuardPeer{}, err
			}
			var network *entities.WireGuardNetwork
			if s.Given("network") {
				network = new(contract.Get(r, args.Network))
			}
			return relay.Peer(s.Name(), network, contract.Get(r, args.IncludeDNS))
		})
		out.Endpoints = contract.Field(out.Peer, func(p *entities.WireGuardPeer) *[]entities.L4Endpoint { return &p.Endpoints })
		return nil
	},
})
