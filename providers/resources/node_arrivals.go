package resources

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// arrivals holds the approvals that are at work in this run, as the claims of each resource.
type arrivals struct{ sync.Map }

func arrivalsOf(call *contract.Call) *arrivals {
	a, _ := contract.Shared(call, "", func(context.Context) (*arrivals, error) { return new(arrivals), nil })
	return a
}

// halfway reports whether a node is up with no address yet, and an approval is waiting for it.
func (a *arrivals) halfway(node fleet.Node) (awaited bool) {
	if node.State == entities.NodeUp && len(node.Endpoints) == 0 {
		a.Range(func(_, claims any) bool {
			claim, listed := claims.(map[string]fleet.Claim)[node.ID]
			awaited = listed && !claim.OutOfService
			return !awaited
		})
	}
	return awaited
}

// settled returns the nodes once none is halfway, since to a unit beside its approval it would look like a node that
// has lost its address. The approval keeps the shared read fresh, so this asks nothing of the cluster.
func (a *arrivals) settled(ctx context.Context, f *fleet.Fleet) (fleet.Nodes, error) {
	for {
		nodes, err := f.Nodes(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(nodes, a.halfway) {
			// The approval may have ended since that read, and then has left a newer one.
			if again, err := f.Nodes(ctx); err != nil || !slices.ContainsFunc(again, a.halfway) {
				return again, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}
