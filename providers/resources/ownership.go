package resources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// kubernetesStart is how long a new cluster's Kubernetes is waited for.
const kubernetesStart = 5 * time.Minute

// OwnershipInputs say where a new cluster will appear.
type OwnershipInputs struct {
	// Connection has the owner key alone, and a CA's fingerprint only if the user named one.
	Connection entities.MetropolisConnection `json:"connection"`
	Timeout    string                        `json:"timeout"`
}

// Ownership is the cluster that a stack has claimed. It is zero until then.
type Ownership struct {
	Identity         Identity        `json:"identity"`
	OwnerCertificate entities.Secret `json:"ownerCertificate,omitzero"`
	CACertificate    entities.Secret `json:"caCertificate,omitzero"`
}

// Settled reports whether there is nothing to claim, given the fingerprint that the user has named, if any.
func (o Ownership) Settled(namedCA string) bool {
	return o.Identity.ID != "" && (namedCA == "" || namedCA == o.Identity.ID)
}

// Complete returns a connection with the certificates and the pinned CA added.
func (o Ownership) Complete(c entities.MetropolisConnection) entities.MetropolisConnection {
	c.OwnerCertificate, c.CACertificate, c.CAFingerprint = o.OwnerCertificate, o.CACertificate, o.Identity.ID
	return c
}

// ClusterOwnership obtains the owner's certificate once, and from then on refuses another CA that the user has not named.
var ClusterOwnership = &contract.Resource[OwnershipInputs, Ownership]{
	Token: Package + ":metropolis:Claim",
	Plan:  planOwnership,
	Sketch: func(_ context.Context, _ *contract.Call, req contract.Request[OwnershipInputs, Ownership]) ([]contract.Step, error) {
		if req.State.Settled(req.Inputs.Connection.CAFingerprint) {
			return nil, nil
		}
		return claimSteps("the first machine"), nil
	},
}

func claimSteps(target string) []contract.Step {
	return []contract.Step{{Text: "wait for " + target + ", obtain the owner's certificate, and pin the cluster's CA"}}
}

func planOwnership(ctx context.Context, call *contract.Call, req contract.Request[OwnershipInputs, Ownership]) (plan contract.Plan[Ownership], err error) {
	in := req.Inputs
	timeout, err := time.ParseDuration(in.Timeout)
	if err != nil {
		return plan, err
	}
	claimant, err := metropolis.NewClaimant(in.Connection)
	if err != nil {
		return plan, err
	}
	// A claim that fails leaves the old CA pinned.
	plan.State = req.State
	known := req.State.Identity.ID
	if req.State.Settled(in.Connection.CAFingerprint) {
		plan.State.Identity, err = identify(ctx, call, req.State.Complete(in.Connection))
		if errors.Is(err, metropolis.ErrDifferentCluster) {
			if found, _ := claimant.OfferedCA(ctx); found != "" && found != known {
				err = refuseMove(known, "the endpoints now lead to", found)
			}
		}
		return plan, err
	}
	if known != "" {
		plan.Notes = []string{moveNote(known, in.Connection.CAFingerprint)}
	}
	plan.Steps = claimSteps("the machine at " + claimant.String())
	plan.Apply = func(ctx context.Context, state *Ownership) error {
		if err := claim(ctx, call, claimant, timeout, state); err != nil {
			return err
		}
		return settleIn(ctx, call, state.Complete(in.Connection), min(timeout, kubernetesStart), state)
	}
	return plan, nil
}

func claim(ctx context.Context, call *contract.Call, claimant *metropolis.Claimant, timeout time.Duration, state *Ownership) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	call.Progress("waiting up to %v for the machine at %s", timeout, claimant)
	causes := map[string]metropolis.Cause{}
	credentials, err := claimant.Claim(ctx, func(a metropolis.Attempt) {
		if causes[a.Address] != a.Cause {
			causes[a.Address] = a.Cause
			call.Progress("waiting up to %v for the machine at %s: %s", timeout, a.Address, a.Cause)
		}
	})
	if unreachable, ok := errors.AsType[*metropolis.UnreachableError](err); ok && ctx.Err() != nil {
		return fmt.Errorf("after %v, no machine has come up with the bootstrap parameters: %w\nRun the update again to go on waiting", timeout, unreachable)
	} else if err != nil {
		return fmt.Errorf("taking ownership: %w", err)
	}
	owner, ca := credentials.CertificatesPEM()
	*state = Ownership{Identity{ID: credentials.CAFingerprint()}, entities.Secret(owner), entities.Secret(ca)}
	return nil
}

// settleIn waits for what the units downstream will read. Only those that use Kubernetes fail without it.
func settleIn(ctx context.Context, call *contract.Call, connection entities.MetropolisConnection, patience time.Duration, state *Ownership) error {
	identity, err := identify(ctx, call, connection)
	if err != nil {
		return err
	}
	state.Identity = identity
	f, err := connect(call, connection)
	if err != nil {
		return err
	}
	call.Progress("pinned the CA %s; waiting for Kubernetes to start", identity.ID)
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := f.AwaitKubernetes(waiting); err != nil && ctx.Err() == nil {
		call.Warn("the cluster is ours, but after %v its Kubernetes has not started: %v", patience, err)
	}
	return ctx.Err()
}
