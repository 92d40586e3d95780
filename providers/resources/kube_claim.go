package resources

import (
	"context"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
)

// ClaimInputs are the objects that a unit is about to write, and what they need that outlives them.
type ClaimInputs struct {
	Cluster KubeTarget `json:"cluster"`
	// Owner is the mark that the objects will carry.
	Owner     string                `json:"owner"`
	Objects   []kubeobjects.Ref     `json:"objects"`
	Namespace kubeobjects.Namespace `json:"namespace"`
	Volumes   []kubeobjects.Volume  `json:"volumes,omitzero"`
}

// ClaimState is what a claim remembers.
type ClaimState struct {
	// Former are the marks from before a rename that some object still carried.
	Former []string `json:"former,omitzero"`
}

// KubeClaim comes before a unit's Kubernetes objects. The Kubernetes provider overwrites whatever has an object's name,
// and deletes it later, so this refuses names that are someone else's. It also makes the namespace and volume claims.
var KubeClaim = &contract.Resource[ClaimInputs, ClaimState]{Token: Package + ":k8s:Claim", Plan: planClaim}

func planClaim(ctx context.Context, call *contract.Call, req contract.Request[ClaimInputs, ClaimState]) (plan contract.Plan[ClaimState], err error) {
	in := req.Inputs
	client, err := in.Cluster.client(call)
	if err != nil {
		return plan, err
	}
	// A new claim has written nothing yet. An object with its mark is from a unit of another type, or a namesake of the stack.
	var owners []string
	if req.Previous != nil {
		owners = append([]string{in.Owner, req.Previous.Owner}, req.State.Former...)
	}
	seen, err := kubeobjects.CheckOwners(ctx, client, in.Objects, owners)
	if err != nil {
		return plan, kubeRefusal(err)
	}
	if err := in.reserve(call, owners); err != nil {
		return plan, err
	}
	namespace, err := in.Namespace.Plan(ctx, client)
	if err != nil {
		return plan, kubeRefusal(err)
	}
	var volumes []kubeobjects.Change
	for _, volume := range in.Volumes {
		changes, err := volume.Plan(ctx, client)
		if err != nil {
			return plan, kubeRefusal(err)
		}
		volumes = append(volumes, changes...)
	}
	plan = kubePlan[ClaimState](namespace, volumes)
	for _, owner := range slices.Compact(slices.Sorted(slices.Values(seen))) {
		if owner != in.Owner && owner != kubeobjects.Released {
			plan.State.Former = append(plan.State.Former, owner)
		}
	}
	if req.Previous != nil {
		for _, old := range req.Previous.Volumes {
			if !slices.ContainsFunc(in.Volumes, func(v kubeobjects.Volume) bool { return v.Ref() == old.Ref() }) {
				plan.Notes = append(plan.Notes, fmt.Sprintf("the volume claim %s/%s is no longer mounted, and keeps its data", old.Namespace, old.Name))
			}
		}
	}
	return plan, nil
}

// reserve catches two units of one run that want an object which does not exist yet.
func (in ClaimInputs) reserve(call *contract.Call, owners []string) error {
	type holder string
	wanted := slices.Clone(in.Objects)
	for _, volume := range in.Volumes {
		wanted = append(wanted, volume.Ref())
	}
	for _, ref := range wanted {
		first, _ := contract.Shared(call, in.Cluster.ID+ref.String(), func(context.Context) (holder, error) { return holder(in.Owner), nil })
		if string(first) != in.Owner && !slices.Contains(owners, string(first)) {
			return contract.Refuse(fmt.Errorf("%s is also declared by %s. Give one of the two another name or, if this unit was renamed, "+
				"give its old name in renamedFrom", ref, first))
		}
	}
	return nil
}
