package resources

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// connect returns the one fleet that the plugin keeps for a cluster, whichever address and credential lead to it.
func connect(call *contract.Call, connection entities.MetropolisConnection) (*fleet.Fleet, error) {
	expected := connection.CAFingerprint
	connection.CAFingerprint = ""
	key, err := json.Marshal(connection)
	if err != nil {
		return nil, err
	}
	client, err := contract.Shared(call, string(key), func(ctx context.Context) (*metropolis.Client, error) {
		return metropolis.Connect(ctx, connection, nil)
	})
	if err != nil {
		return nil, err
	}
	found := client.Credentials().CAFingerprint()
	if expected != "" && found != expected {
		return nil, fmt.Errorf("%w: the credentials are for the CA %s, and %s is expected", metropolis.ErrDifferentCluster, found, expected)
	}
	return contract.Shared(call, found, func(context.Context) (*fleet.Fleet, error) { return fleet.New(client), nil })
}

// Identity tells one cluster from another.
type Identity struct {
	// ID is the fingerprint of the cluster's CA.
	ID     string `json:"id"`
	Domain string `json:"domain"`
}

// ClusterIdentity reads which cluster a connection leads to, and proves that its credentials are accepted.
var ClusterIdentity = &contract.Lookup[entities.MetropolisConnection, Identity]{
	Token: Package + ":metropolis:getIdentity",
	Read: func(ctx context.Context, call *contract.Call, connection entities.MetropolisConnection) (Identity, error) {
		runClustersOf(call).named.Store(connection.CAFingerprint, true)
		return identify(ctx, call, connection)
	},
}

func identify(_ context.Context, call *contract.Call, connection entities.MetropolisConnection) (Identity, error) {
	f, err := connect(call, connection)
	if err != nil {
		return Identity{}, err
	}
	return contract.Shared(call, f.Client().Credentials().CAFingerprint(), func(ctx context.Context) (Identity, error) {
		info, err := f.Client().Info(ctx)
		return Identity{ID: info.CAFingerprint, Domain: info.Domain}, err
	})
}

// TrustInputs name the cluster that a stack is about to use.
type TrustInputs struct {
	// Connection has the fingerprint of the CA that was found.
	Connection entities.MetropolisConnection `json:"connection"`
	// Named says that the user gave that fingerprint.
	Named bool `json:"named,omitzero"`
}

// ClusterTrust remembers a stack's cluster, and refuses another that the user has not named.
var ClusterTrust = &contract.Resource[TrustInputs, struct{}]{
	Token: Package + ":metropolis:Trust",
	Plan: func(ctx context.Context, call *contract.Call, req contract.Request[TrustInputs, struct{}]) (plan contract.Plan[struct{}], err error) {
		found := req.Inputs.Connection.CAFingerprint
		if req.Previous != nil && req.Previous.Connection.CAFingerprint != found {
			known := req.Previous.Connection.CAFingerprint
			if !req.Inputs.Named {
				return plan, refuseMove(known, "the credentials are for", found)
			}
			plan.Notes = []string{moveNote(known, found)}
		}
		_, err = identify(ctx, call, req.Inputs.Connection)
		return plan, err
	},
}

// refuseMove refuses to take a stack from the CA that it knows to one that the user has not named.
func refuseMove(known, evidence, found string) error {
	return contract.Refuse(fmt.Errorf("%w: the stack was deployed to the cluster with the CA %s, and %s %s. "+
		"If the stack is to move there, or to have that cluster too, set caFingerprint: %[4]s", metropolis.ErrDifferentCluster, known, evidence, found))
}

func moveNote(known, found string) string {
	return fmt.Sprintf("the stack moves from the cluster %s to %s; the first is left as it is", known, found)
}
