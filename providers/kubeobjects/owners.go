package kubeobjects

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/metrostate-io/metrostate/providers/kube"
)

const (
	// OwnerAnnotation names the project, stack and unit that will delete an object.
	OwnerAnnotation = "metrostate.io/owner"
	// Released, as an owner, lets any unit take the object over.
	Released = "none"
)

// CheckOwners refuses unless each object is absent, released or marked with one of the owners. It returns those seen.
func CheckOwners(ctx context.Context, c *kube.Client, objects []Ref, owners []string) (seen []string, err error) {
	type object struct{ Metadata metadata }
	found := make([]*object, len(objects))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, ref := range objects {
		reads.Go(func() (err error) {
			found[i], err = find[object](ctx, c, ref)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	var refusals []error
	for i, live := range found {
		if live == nil {
			continue
		}
		owner := live.Metadata.Annotations[OwnerAnnotation]
		if owner == Released || slices.Contains(owners, owner) {
			seen = append(seen, owner)
			continue
		}
		whose := "was not made by metrostate. To have this unit take it over, and delete it when the unit goes"
		if owner != "" {
			whose = "belongs to " + owner + ". If this unit was renamed, give its old name in renamedFrom (in Go, as an alias). " +
				"If that owner's state is lost"
		}
		refusals = append(refusals, refuse("%[1]s exists and %[2]s: kubectl annotate --overwrite %[1]s %[3]s=%[4]s", objects[i], whose, OwnerAnnotation, Released))
	}
	return seen, errors.Join(refusals...)
}
