package metropolis

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// JoinParametersArgs are the settings of [JoinParameters].
type JoinParametersArgs struct {
	// Labels are the first labels of the nodes.
	Labels pulumix.Input[map[string]string] `unit:"labels,optional"`
	// Network is the machines' network configuration. DHCP by default.
	Network pulumix.Input[entities.MachineNetwork] `unit:"network,optional"`
	// Generation renews the parameters when it is raised, so that they name the present consensus members.
	// Most providers replace a machine whose user data changes.
	Generation pulumix.Input[int] `unit:"generation" default:"1" min:"1"`

	// Cluster is the cluster to join.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
}

// JoinParameters makes the parameters with which machines register with a cluster, and then wait for approval.
// They name the consensus members of the day they were made, and stay the same as the cluster changes.
// Every run warns once none of those members is left.
type JoinParameters struct {
	pulumi.ResourceState
	// Parameters serve any number of machines. They hold the cluster's register ticket.
	Parameters contract.Wire[entities.NodeParameters] `unit:"parameters"`
}

// NewJoinParameters registers the unit metropolis.join-parameters.
func NewJoinParameters(ctx *pulumi.Context, name string, args *JoinParametersArgs, opts ...pulumi.ResourceOption) (*JoinParameters, error) {
	return joinParameters.New(ctx, name, args, opts...)
}

var joinParameters = contract.Define(family, contract.Definition[JoinParametersArgs, JoinParameters]{
	ID:    "metropolis.join-parameters",
	Title: "Join Parameters",
	Icon:  "mdi:ticket-confirmation-outline",
	Check: checkMachine,
	Build: buildJoinParameters,
})

func buildJoinParameters(s *contract.Scope, args *JoinParametersArgs, out *JoinParameters) error {
	// Nothing here needs the cluster's revision: parameters that a pending change made unknown would preview
	// as replacing every machine.
	_, state, err := resources.JoinInvitation.RegisterWithState(s, contract.With(contract.Known(resources.InvitationInputs{}),
		contract.Set(func(in *resources.InvitationInputs) *entities.MetropolisConnection { return &in.Connection }, contract.Field(args.Cluster, connectionField)),
		contract.Set(func(in *resources.InvitationInputs) *[]string { return &in.OutOfService }, contract.Field(args.Cluster, outOfServiceField)),
		contract.Set(func(in *resources.InvitationInputs) *int { return &in.Generation }, args.Generation),
	))
	out.Parameters = contract.DeriveWire(func(r *contract.Reader) (parametersWire, error) {
		saved := contract.Get(r, state)
		clusterID := contract.Get(r, contract.Field(args.Cluster, func(c *entities.MetropolisCluster) *string { return &c.ID }))
		if !saved.IsFor(clusterID, contract.Get(r, args.Generation)) {
			return contract.Unknown[entities.NodeParameters](), nil
		}
		if err := warnIfStale(r, s, args.Cluster, saved); err != nil {
			return parametersWire{}, err
		}
		parameters, err := saved.Invitation.Parameters(metropolis.Machine{Labels: contract.Get(r, args.Labels), Network: contract.Get(r, args.Network)})
		return contract.Known(parameters), err
	})
	return err
}

func warnIfStale(r *contract.Reader, s *contract.Scope, cluster clusterWire, saved resources.InvitationState) error {
	if _, known := contract.Peek(r, contract.Field(cluster, connectionField)); !known {
		return nil
	}
	c, _ := contract.Peek(r, cluster)
	live, err := resources.LiveMembers.Invoke(s, resources.ViewOf(c))
	if err != nil {
		return err
	}
	// A machine goes by address alone, so it makes no difference which member is there now.
	named := slices.Sorted(maps.Values(saved.Invitation.Members))
	for _, address := range live.Addresses {
		if slices.Contains(named, address) {
			return nil
		}
	}
	s.Warn("these join parameters name no live consensus member (only %s), so a new machine cannot join with them. "+
		"To renew them, set generation: %d, which makes most providers replace the machines that have them as user data. "+
		"To keep those machines, add another metropolis.join-parameters unit for the new ones", strings.Join(named, ", "), saved.Generation+1)
	return nil
}
