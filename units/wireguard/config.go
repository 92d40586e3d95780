package wireguard

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/providers/wireguard"
)

// ConfigArgs are the settings of [Config].
type ConfigArgs struct {
	// Addresses are this end's addresses inside the tunnel, each with or without a prefix length.
	Addresses pulumix.Input[[]string] `unit:"addresses" min:"1"`
	// ListenPort is the UDP port to listen on. It is needed if a peer has no endpoint.
	ListenPort pulumix.Input[int] `unit:"listenPort,optional" min:"1" max:"65535"`
	// ExcludedIPs are addresses and prefixes that bypass the tunnel, beside those that the peers exclude.
	ExcludedIPs pulumix.Input[[]string] `unit:"excludedIps" default:"[]"`
	// PrivateKey is this end's key, as wg genkey prints it.
	PrivateKey pulumix.Input[string] `unit:"privateKey" secret:"true"`
	// PresharedKeyPart is this end's half of a preshared key, as wg genpsk prints it, for peers that have a half too.
	PresharedKeyPart pulumix.Input[string] `unit:"presharedKeyPart,optional" secret:"true"`

	// Peers are the far ends.
	Peers contract.Wire[[]entities.WireGuardPeer] `unit:"peers"`
	// Network is the network of this end. When unconnected, it is that of the peers.
	Network contract.Wire[entities.WireGuardNetwork] `unit:"network,optional"`
}

// Config turns peers and a private key into a file for wg-quick. It makes no interface.
type Config struct {
	pulumi.ResourceState
	// Config holds the file, which is secret, and this end's public key.
	Config contract.Wire[entities.WireGuardConfig] `unit:"config"`
}

// NewConfig registers the unit wireguard.config.
func NewConfig(ctx *pulumi.Context, name string, args *ConfigArgs, opts ...pulumi.ResourceOption) (*Config, error) {
	return config.New(ctx, name, args, opts...)
}

var config = contract.Define(family, contract.Definition[ConfigArgs, Config]{
	ID:    "wireguard.config",
	Title: "WireGuard Config",
	Icon:  "mdi:file-key-outline",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "addresses", wireguard.ParsePrefix)
		contract.CheckText(c, "excludedIps", wireguard.ParsePrefix)
	},
	Build: func(s *contract.Scope, args *ConfigArgs, out *Config) error {
		out.Config = contract.Derive(func(r *contract.Reader) (entities.WireGuardConfig, error) {
			in := wireguard.Interface{
				PrivateKey:       contract.GetSecret(r, args.PrivateKey),
				PresharedKeyPart: contract.GetSecret(r, args.PresharedKeyPart),
				Addresses:        contract.Get(r, args.Addresses),
				ListenPort:       contract.Get(r, args.ListenPort),
				ExcludedIPs:      contract.Get(r, args.ExcludedIPs),
				Peers:            contract.Get(r, args.Peers),
			}
			if s.Given("network") {
				in.Network = new(contract.Get(r, args.Network))
			}
			return resources.WireGuardConfig.Invoke(s, in)
		})
		return nil
	},
})
