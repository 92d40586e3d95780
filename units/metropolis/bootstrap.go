package metropolis

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// BootstrapArgs are the settings of [Bootstrap].
type BootstrapArgs struct {
	// Domain is the cluster's own domain. It cannot be changed later.
	Domain pulumix.Input[string] `unit:"domain" default:"cluster.internal"`
	// TPMMode says whether nodes seal their keys with a TPM. With required, a machine without one cannot join.
	TPMMode pulumix.Input[entities.TPMMode] `unit:"tpmMode" default:"required"`
	// StoragePolicy says how nodes protect their disks. With any but needs-insecure they are encrypted, and a node
	// needs a running cluster to unlock its own: a cluster that loses its majority to restarts never comes back.
	StoragePolicy pulumix.Input[entities.StoragePolicy] `unit:"storagePolicy" default:"needs-encryption-and-authentication"`
	// Labels are the first node's first labels.
	Labels pulumix.Input[map[string]string] `unit:"labels,optional"`
	// Network is the machine's network configuration. DHCP by default.
	Network pulumix.Input[entities.MachineNetwork] `unit:"network,optional"`
	// Generation must be raised along with any change to the parameters, since a machine that is replaced
	// to take them founds a new, empty cluster.
	Generation pulumix.Input[int] `unit:"generation" default:"1" min:"1"`

	// OwnerKey is the private key, in PEM, that will own the cluster. Only its public half goes into the parameters.
	OwnerKey pulumix.Input[string] `unit:"ownerKey" secret:"true"`
}

// Bootstrap makes the parameters with which one machine founds a new cluster. It contacts nothing and boots nothing:
// give the parameters to whatever provides the machine.
type Bootstrap struct {
	pulumi.ResourceState
	// Parameters are for exactly one machine. A second would found a second cluster.
	Parameters contract.Wire[entities.NodeParameters] `unit:"parameters"`
}

// NewBootstrap registers the unit metropolis.bootstrap.
func NewBootstrap(ctx *pulumi.Context, name string, args *BootstrapArgs, opts ...pulumi.ResourceOption) (*Bootstrap, error) {
	return bootstrap.New(ctx, name, args, opts...)
}

var bootstrap = contract.Define(family, contract.Definition[BootstrapArgs, Bootstrap]{
	ID:    "metropolis.bootstrap",
	Title: "Bootstrap",
	Icon:  "mdi:sprout-outline",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "domain", entities.ParseClusterDomain)
		checkMachine(c)
	},
	Build: buildBootstrap,
})

type parametersWire = contract.Wire[entities.NodeParameters]

func checkMachine(c *contract.Checker) {
	contract.Check(c, "labels", entities.CheckLabels)
	contract.Check(c, "network", metropolis.CheckNetwork)
}

func buildBootstrap(s *contract.Scope, args *BootstrapArgs, out *Bootstrap) error {
	inputs := contract.Derive(func(r *contract.Reader) (in resources.BootstrapInputs, err error) {
		in.OwnerKey, in.Generation = contract.GetSecret(r, args.OwnerKey), contract.Get(r, args.Generation)
		in.Machine = metropolis.Machine{Labels: contract.Get(r, args.Labels), Network: contract.Get(r, args.Network)}
		in.Cluster = metropolis.Founding{TPMMode: contract.Get(r, args.TPMMode), StoragePolicy: contract.Get(r, args.StoragePolicy)}
		in.Cluster.Domain, err = entities.ParseClusterDomain(contract.Get(r, args.Domain))
		return in, err
	})
	_, state, err := resources.BootstrapParameters.RegisterWithState(s, inputs)
	out.Parameters = contract.DeriveWire(func(r *contract.Reader) (parametersWire, error) {
		// Within a generation the saved parameters hold, even in a preview that cannot tell an arg.
		saved := contract.Get(r, state)
		if saved.Generation != contract.Get(r, args.Generation) {
			return contract.Unknown[entities.NodeParameters](), nil
		}
		return contract.Known(saved.Parameters), nil
	})
	return err
}
