package e2e_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

func bootImport(t *testing.T, stack *stacktest.Stack, flags ...string) {
	t.Helper()
	command := stack.Command(filepath.Join(stacktest.Bin(t), "metrostate"), append([]string{"import", "--output", "graph.yaml"}, flags...)...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("metrostate import: %v\n%s", err, output)
	}
}

func TestL6_AnImportedClusterIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	worker := sandbox.Roles{KubernetesWorker: true}
	awkward := map[string]string{"no": "no", "rack": "007", "1e3": "0x1F", "null": "null", "example.com/empty": "", "version": "1.10"}
	key, labelled := sandbox.NewKey()
	box := stacktest.Sandbox(t, sandbox.Options{Controllers: 3, Workers: 2, Pending: 1, Machines: []sandbox.Machine{
		{Key: key, Roles: worker, Labels: awkward},
		{Roles: worker, Labels: map[string]string{"rack": "7"}},
		{Roles: sandbox.Roles{ConsensusMember: true, KubernetesWorker: true}},
		{Up: true},
	}})
	for _, id := range box.Workers() {
		if node, _ := box.Node(id); id != labelled && !node.Voter {
			must(t, box.PowerOff(id))
			break
		}
	}
	box.Advance(time.Minute)

	// The graph alone says how to connect, with a folder whose name looks like a reference.
	stack, dir := stacktest.New(t), filepath.Join(t.TempDir(), `a "b" ${env:c} #d`)
	must(t, os.CopyFS(dir, os.DirFS(box.ConfigDir())))
	first := box.Leader()
	bootImport(t, stack, "--endpoints", box.Endpoints()[0], "--proxy", box.Proxy(), "--config-dir", dir)
	stack.Run("up")
	stack.ExpectClean()
	expectEqual(t, "the writes", len(box.Writes()), 0)

	// The graph does hold the roles and labels, and does not depend on the member that it was read from.
	must(t, box.SetRoles(labelled, sandbox.Roles{}))
	for key := range awkward {
		must(t, box.SetLabel(labelled, key, "changed"))
	}
	must(t, box.PowerOff(first))
	box.Advance(time.Minute)
	stack.Up()
	node, _ := box.Node(labelled)
	expectEqual(t, "the restored labels", node.Labels, awkward)
	expectEqual(t, "the restored roles", node.Roles, worker)
}

func TestImportOfTenThousandNodes(t *testing.T) {
	t.Parallel()
	machines := make([]sandbox.Machine, 10_000)
	for i := range machines {
		machines[i].Roles.KubernetesWorker = true
		machines[i].Labels = map[string]string{"serial": strconv.Itoa(i), "zone": strconv.Itoa(i % 3)}
	}
	box := stacktest.Sandbox(t, sandbox.Options{Machines: machines})
	stack := stacktest.New(t, box.Env()...)
	bootImport(t, stack)
	stack.Up()
	expectEqual(t, "the writes", len(box.Writes()), 0)
}
