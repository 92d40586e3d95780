package resources

import (
	"context"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// InvitationInputs name the cluster that machines are to join.
type InvitationInputs struct {
	Connection   entities.MetropolisConnection `json:"connection"`
	OutOfService []string                      `json:"outOfService"`
	Generation   int                           `json:"generation"`
}

// InvitationState is an invitation as it was first read. It is zero until then.
type InvitationState struct {
	Invitation metropolis.Invitation `json:"invitation,omitzero"`
	ClusterID  string                `json:"clusterId"`
	Generation int                   `json:"generation"`
}

// IsFor reports whether the invitation is that of a cluster and generation, and so stays as it is.
func (s InvitationState) IsFor(clusterID string, generation int) bool {
	return s.ClusterID == clusterID && s.Generation == generation
}

// JoinInvitation reads the register ticket and the members once for each cluster and generation.
var JoinInvitation = &contract.Resource[InvitationInputs, InvitationState]{
	Token: Package + ":metropolis:Invitation",
	Plan: func(_ context.Context, call *contract.Call, req contract.Request[InvitationInputs, InvitationState]) (plan contract.Plan[InvitationState], err error) {
		in := req.Inputs
		if plan.State = req.State; req.State.IsFor(in.Connection.CAFingerprint, in.Generation) {
			return plan, nil
		}
		plan.Steps = []contract.Step{{Text: "make join parameters from the register ticket and the present consensus members"}}
		if req.State.ClusterID != "" {
			plan.Notes = []string{"the parameters change, which makes most providers replace the machines that have them as user data"}
		} else {
			plan.Notes = []string{"these parameters are new. If this unit was only renamed, give it renamedFrom, or most providers will replace the machines that have the old ones as user data"}
		}
		plan.Apply = func(ctx context.Context, state *InvitationState) error {
			f, err := connect(call, in.Connection)
			if err != nil {
				return err
			}
			f.Forget() // What is read here is kept for good, and another process may have changed the members.
			nodes, err := f.Nodes(ctx)
			if err != nil {
				return err
			}
			invitation, err := f.Client().Invite(ctx, nodes.InService(in.OutOfService).Entities())
			if err == nil {
				*state = InvitationState{invitation, in.Connection.CAFingerprint, in.Generation}
			}
			return err
		}
		return plan, nil
	},
}

// Members maps the ids of consensus members to their addresses.
type Members struct {
	Addresses map[string]string `json:"addresses"`
}

// LiveMembers reads the consensus members that are in service, and have not stopped their heartbeats.
var LiveMembers = &contract.Lookup[View, Members]{
	Token: Package + ":metropolis:getLiveMembers",
	Read: func(ctx context.Context, call *contract.Call, view View) (Members, error) {
		_, nodes, err := view.read(ctx, call)
		live := slices.DeleteFunc(nodes.InService(view.OutOfService), func(n fleet.Node) bool { return n.Health == entities.HeartbeatTimeout })
		return Members{metropolis.MemberAddresses(live.Entities())}, err
	},
}
