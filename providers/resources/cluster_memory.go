package resources

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
)

// StackIsNew tells whether the stack has never been deployed with this plugin.
var StackIsNew = &contract.Lookup[struct{}, bool]{
	Token: Package + ":metropolis:getStackIsNew",
	Read:  func(_ context.Context, call *contract.Call, _ struct{}) (bool, error) { return call.StackIsNew(), nil },
}

// ConfirmCluster fails if a unit is about to bring in a CA that the stack has not been deployed to, while it has been
// to another. It reads what units have registered as their cluster output, so it holds where a resource's memory does
// not: in a targeted update, which skips that resource, and after the unit has got another name, type or parent.
// Call it inside [contract.Derive], before anything can see the cluster.
func ConfirmCluster(s *contract.Scope, found string) error {
	type outputs struct {
		Cluster struct {
			ID string `pulumi:"id"`
		} `pulumi:"cluster"`
	}
	own, err := contract.LastOutputs[outputs](s)
	if err != nil || own.Cluster.ID == found {
		return err
	}
	known := []string{own.Cluster.ID}
	if own.Cluster.ID == "" {
		if isNew, err := StackIsNew.Invoke(s, struct{}{}); err != nil || isNew {
			return err
		}
		all, err := contract.SavedOutputs[outputs](s, Package+":metropolis:")
		if err != nil {
			return fmt.Errorf("reading which clusters the stack was deployed to: %w. To go on without, set caFingerprint: %s", err, found)
		}
		known = nil
		for _, unit := range all {
			if unit.Cluster.ID != "" {
				known = append(known, unit.Cluster.ID)
			}
		}
	}
	switch known = slices.Compact(slices.Sorted(slices.Values(known))); {
	case len(known) == 0 || slices.Equal(known, []string{found}):
		return nil
	case slices.Contains(known, found):
		return fmt.Errorf("the stack has several clusters, and cannot tell which of them this new unit should stand for. "+
			"If it had another name, give that as renamedFrom. Otherwise confirm the one that it leads to, with caFingerprint: %s", found)
	}
	return refuseMove(strings.Join(known, " and "), "this unit leads to", found)
}
