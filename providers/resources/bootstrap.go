package resources

import (
	"context"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// BootstrapInputs describe a cluster that is yet to be founded, and its first machine.
type BootstrapInputs struct {
	OwnerKey   entities.Secret     `json:"ownerKey"`
	Cluster    metropolis.Founding `json:"cluster"`
	Machine    metropolis.Machine  `json:"machine"`
	Generation int                 `json:"generation"`
}

// BootstrapState holds the parameters that a machine may have booted from.
type BootstrapState struct {
	Parameters entities.NodeParameters `json:"parameters"`
	Generation int                     `json:"generation"`
}

// BootstrapParameters makes the first machine's parameters, and refuses to change them within a generation:
// another provider would answer by replacing the machine, and the cluster with it.
var BootstrapParameters = &contract.Resource[BootstrapInputs, BootstrapState]{
	Token: Package + ":metropolis:FirstBoot",
	Plan: func(_ context.Context, _ *contract.Call, req contract.Request[BootstrapInputs, BootstrapState]) (plan contract.Plan[BootstrapState], err error) {
		in, saved := req.Inputs, req.State
		plan.State.Generation = in.Generation
		if plan.State.Parameters, err = in.Cluster.Parameters(in.OwnerKey, in.Machine); err != nil || plan.State.Parameters == saved.Parameters {
			return plan, err
		}
		if saved.Parameters.UserData != "" {
			const danger = "a running cluster never reads them again, and a machine that is replaced to take them founds a new, empty cluster"
			if in.Generation == saved.Generation {
				return plan, contract.Refuse(fmt.Errorf("the bootstrap parameters would change, as the owner key or an arg is not what it was: %s. "+
					"Undo the change or, to start afresh, set generation: %d", danger, saved.Generation+1))
			}
			plan.Notes = []string{"the parameters change: " + danger}
		}
		plan.Steps = []contract.Step{{Text: "make the parameters that found the cluster " + in.Cluster.Domain}}
		plan.Apply, plan.Predict = func(context.Context, *BootstrapState) error { return nil }, func() {}
		return plan, nil
	},
}
