package metropolis

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// OwnershipArgs are the settings of [Ownership].
type OwnershipArgs struct {
	// Endpoints holds the first machine's address. Add the other consensus members as they come, so that the stack
	// outlives that machine. METROPOLIS_ENDPOINTS by default.
	Endpoints pulumix.Input[[]string] `unit:"endpoints,optional" min:"1"`
	// Proxy is a SOCKS5 proxy for every connection, as host:port. METROPOLIS_PROXY by default.
	Proxy pulumix.Input[string] `unit:"proxy,optional"`
	// CAFingerprint is the only CA to accept, as sha256:<hex>. When unset, the first cluster that accepts the owner key
	// is trusted. A stack moves to another cluster only when this names it.
	CAFingerprint pulumix.Input[string] `unit:"caFingerprint,optional"`
	// Timeout is how long to wait for the machine to boot, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"15m"`
	// OutOfService lists the nodes that are known to be down. They are left out of waits and endpoints.
	OutOfService pulumix.Input[[]string] `unit:"outOfService" default:"[]" max:"10000"`
	// ExternalIPs are the addresses on which services may be exposed. When unset, they are those that the workers report.
	ExternalIPs pulumix.Input[[]string] `unit:"externalIps,optional"`
	// InternalIPsPolicy says which of the reported addresses count as external.
	InternalIPsPolicy pulumix.Input[entities.InternalIPsPolicy] `unit:"internalIpsPolicy" default:"always"`
	// Quirks are the ways in which the Kubernetes cluster differs from the usual.
	Quirks pulumix.Input[entities.Quirks] `unit:"quirks,optional"`

	// OwnerKey is the private key, in PEM, that the machine's bootstrap parameters were made from.
	OwnerKey pulumix.Input[string] `unit:"ownerKey" secret:"true"`
}

// Ownership waits for a bootstrapped machine, obtains the owner's certificate, and pins the cluster's CA for good.
// The certificate and the CA are in the connection of its cluster output. Deleting it leaves the cluster as it is.
type Ownership struct {
	pulumi.ResourceState
	ClusterOutputs
	// Nodes are all the nodes that the cluster knows, waiting ones included.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
}

// NewOwnership registers the unit metropolis.ownership.
func NewOwnership(ctx *pulumi.Context, name string, args *OwnershipArgs, opts ...pulumi.ResourceOption) (*Ownership, error) {
	return ownership.New(ctx, name, args, opts...)
}

var ownership = contract.Define(family, contract.Definition[OwnershipArgs, Ownership]{
	ID:    "metropolis.ownership",
	Title: "Ownership",
	Icon:  "mdi:key-chain-variant",
	Check: func(c *contract.Checker) {
		checkIntroduction(c)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
	},
	Build: buildOwnership,
})

func buildOwnership(s *contract.Scope, args *OwnershipArgs, out *Ownership) error {
	route := contract.Derive(func(r *contract.Reader) (entities.MetropolisConnection, error) {
		return entities.MetropolisConnection{
			Endpoints:     contract.Get(r, args.Endpoints),
			Proxy:         contract.Get(r, args.Proxy),
			OwnerKey:      contract.GetSecret(r, args.OwnerKey),
			CAFingerprint: namedCA(r, args.CAFingerprint),
		}, nil
	})
	revision, state, err := resources.ClusterOwnership.RegisterWithState(s, contract.Derive(func(r *contract.Reader) (resources.OwnershipInputs, error) {
		timeout, err := entities.ParseTimeout(contract.Get(r, args.Timeout))
		return resources.OwnershipInputs{Connection: contract.Get(r, route), Timeout: timeout.String()}, err
	}))
	if err != nil {
		return err
	}
	// The identity stays known in a preview that cannot tell the endpoints, since another cluster would be refused.
	found := contract.DeriveWire(func(r *contract.Reader) (clusterWire, error) {
		owned := contract.Get(r, state)
		if !owned.Settled(namedCA(r, args.CAFingerprint)) {
			return contract.Unknown[entities.MetropolisCluster](), nil
		}
		if !s.Given("caFingerprint") {
			if err := resources.ConfirmCluster(s, owned.Identity.ID); err != nil {
				return clusterWire{}, err
			}
		}
		connection := contract.Derive(func(r *contract.Reader) (entities.MetropolisConnection, error) {
			return owned.Complete(contract.Get(r, route)), nil
		})
		identity := entities.MetropolisCluster{ID: owned.Identity.ID, Name: s.Name(), Domain: owned.Identity.Domain}
		return contract.With(contract.Known(identity), contract.Set(connectionField, connection)), nil
	})
	out.ClusterOutputs, out.Nodes = introduce(s, found, revision, description{args.OutOfService, args.ExternalIPs, args.InternalIPsPolicy, args.Quirks})
	return nil
}
