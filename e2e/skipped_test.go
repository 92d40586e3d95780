package e2e_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

// The engine previews what it skips after a failure, in the middle of an update.
func TestASkippedUnitIsNotTakenAsDone(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{})
	_, absent := sandbox.NewKey()
	labels, picked := pulumi.StringMap{"zone": pulumi.String("a")}, make(chan int, 1)
	stack := stacktest.New(t, box.Env()...).Inline(func(ctx *pulumi.Context) error {
		prod, err := metropolis.NewExistingCluster(ctx, "prod", nil)
		if err != nil {
			return err
		}
		failing, err := metropolis.NewNodeApproval(ctx, "failing", &metropolis.NodeApprovalArgs{
			Cluster: prod.Cluster, NodeIDs: pulumi.StringArray{pulumi.String(absent)}, Timeout: pulumi.String("1s"),
		})
		if err != nil {
			return err
		}
		skipped, err := metropolis.NewNodePool(ctx, "skipped", &metropolis.NodePoolArgs{
			Cluster: contract.After(prod.Cluster, failing.Cluster), Nodes: prod.Nodes, Labels: labels,
		})
		if err != nil {
			return err
		}
		later, err := metropolis.NewNodeSelector(ctx, "later", &metropolis.NodeSelectorArgs{Cluster: contract.After(prod.Cluster, skipped.Cluster), Labels: labels})
		if err != nil {
			return err
		}
		ctx.Export("picked", contract.Derive(func(r *contract.Reader) (bool, error) {
			picked <- len(contract.Get(r, later.Nodes))
			return true, nil
		}))
		return nil
	})
	result, err := stack.Up(t.Context(), optup.ContinueOnError())
	if err == nil || len(picked) == 0 {
		t.Fatalf("the update should fail after the selector has run, and ended with %v:\n%s", err, result.StdOut)
	}
	expectEqual(t, "nodes with the skipped pool's label", <-picked, 0)
}
