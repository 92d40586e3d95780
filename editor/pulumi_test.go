package editor_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/graph/plan"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
)

// onStack starts an editor on a stack's project. The editor runs Pulumi in the environment of the process.
func onStack(t *testing.T, stack *stacktest.Stack) *client {
	pulumi := stack.Pulumi("version")
	for _, pair := range pulumi.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	t.Setenv("PATH", filepath.Dir(pulumi.Path)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	c := &client{t: t, dir: stack.Dir}
	c.serve()
	return c
}

type operation struct {
	ID     int64
	Ended  string
	Report plan.Report
}

// await starts an operation, and waits for it to end.
func (c *client) await(request object) operation {
	c.t.Helper()
	return c.follow(call[operation](c, "operation/start", request))
}

func (c *client) follow(o operation) operation {
	c.t.Helper()
	for o.Ended == "" {
		time.Sleep(100 * time.Millisecond)
		o = call[struct{ Operation operation }](c, "pulse", object{"path": "graph.yaml"}).Operation
	}
	return o
}

// run returns the id of an operation that has succeeded.
func (c *client) run(request object) int64 {
	c.t.Helper()
	o := c.await(request)
	if o.Report.Result == plan.Failure {
		c.t.Fatalf("%v: %v", request, o.Report)
	}
	return o.ID
}

func TestOperationsAndTheFleetOfAComposite(t *testing.T) {
	const graph = "version: 1\nunits:\n  site:\n    type: ./site.yaml\n"
	const site = "version: 1\nunits:\n  prod:\n    type: metropolis.existing-cluster\n    args: {configDir: '${file:folder.txt}'}\noutputs:\n  main: prod.cluster\n"
	box := stacktest.Sandbox(t, sandbox.Options{Controllers: 3, Pending: 2})
	stack := stacktest.New(t, box.Env()...)
	stack.Write("site.yaml", site)
	c := onStack(t, stack)
	folder := box.ConfigDir()
	stack.Write("folder.txt", folder)
	preview := object{"kind": "preview", "stack": "test"}
	up := func(stack string, id int64) object { return object{"kind": "up", "stack": stack, "preview": id} }
	fleet := object{"path": "graph.yaml", "text": graph, "stack": "test", "from": "site.main"}

	stack.Graph(graph + "    args: {colour: red}\n")
	c.refuses("operation/start", preview, `unit "site": colour`)
	stack.Graph(graph)
	c.refuses("operation/start", up("test", 0), "needs a successful preview")
	c.refuses("operation/start", object{"kind": "destroy", "stack": "test"}, "type the stack's name")
	c.refuses("operation/start", object{"kind": "preview", "stack": ""}, "not a stack's name")
	c.refuses("stacks/create", object{"stack": "--help"}, "not a stack's name")
	c.refuses("fleet", fleet, "once it has been deployed")

	if got := c.await(object{"kind": "preview", "stack": "missing"}).Report.Errors; !slices.Equal(got, []string{"no stack named 'missing' found"}) {
		t.Errorf("a preview that sends no events fails with %q", got)
	}

	id := c.run(preview)
	c.refuses("operation/start", up("other", id), "of the same stack")
	stack.Write("site.yaml", site+"# Changed.\n")
	c.refuses("operation/start", up("test", id), "has changed since this preview")
	stack.Write("site.yaml", site)
	stack.Write("folder.txt", "elsewhere")
	c.refuses("operation/start", up("test", id), "has changed since this preview")
	stack.Write("folder.txt", folder)
	c.run(up("test", id))
	c.refuses("operation/start", up("test", id), "needs a successful preview")

	if got := call[struct{ Value struct{ Name string } }](c, "deployed", fleet).Value.Name; got != "site.prod" {
		t.Errorf("the deployed cluster is named %q", got)
	}
	got := call[struct {
		Nodes  []struct{ State string }
		Quorum struct{ Voters, Needed int }
	}](c, "fleet", fleet)
	if len(got.Nodes) != 5 || got.Nodes[1].State != "new" || got.Quorum.Voters != 3 || got.Quorum.Needed != 2 {
		t.Errorf("the fleet is %+v", got)
	}

	call[object](c, "stacks/create", object{"stack": "other"})
	call[[]object](c, "history", object{"stack": "other"})
	stack.Run("stack", "--show-name").Has("test").Lacks("other")

	t.Run("an error does not quote secret config", func(t *testing.T) {
		call[object](c, "secret", object{"stack": "test", "key": "folder", "value": "/hunter2"})
		text := "version: 1\nunits:\n  prod:\n    type: metropolis.existing-cluster\n    args:\n      configDir: ${config:folder}\n"
		a := c.post("fleet", object{"path": "graph.yaml", "text": text, "stack": "test", "from": "prod.cluster"})
		if strings.Contains(a.body, "hunter2") || !strings.Contains(a.body, "[secret]") {
			t.Errorf("the error is %s", a.body)
		}
	})

	t.Run("an error does not quote the backend's password", func(t *testing.T) {
		t.Setenv("PULUMI_BACKEND_URL", "file://me:hunter2@"+filepath.Join(c.dir, "missing"))
		if a := c.post("stacks", nil); strings.Contains(a.body, "hunter2") || !strings.Contains(a.body, "[secret]") {
			t.Errorf("the error is %s", a.body)
		}
	})
}

func TestCancellingAsPulumiTakesTheLockLeavesNone(t *testing.T) {
	stack := stacktest.New(t)
	stack.Graph("version: 1\nunits: {}\n")
	c := onStack(t, stack)
	state := t.TempDir()
	t.Setenv("PULUMI_BACKEND_URL", "file://"+filepath.ToSlash(state))
	call[object](c, "stacks/create", object{"stack": "early"})
	locks := func() []string {
		found, err := filepath.Glob(filepath.Join(state, ".pulumi/locks/*/*/early/*.json"))
		c.must(err)
		return found
	}
	for range 3 {
		o := call[operation](c, "operation/start", object{"kind": "refresh", "stack": "early"})
		for o.Ended == "" && len(locks()) == 0 {
			time.Sleep(time.Millisecond)
			o = call[struct{ Operation operation }](c, "pulse", object{"path": "graph.yaml"}).Operation
		}
		call[object](c, "operation/cancel", nil)
		if o = c.follow(o); len(locks()) > 0 {
			t.Fatalf("the stack is locked after %+v", o.Report)
		}
	}
}

func TestAPreviewIsOutdatedByConfigInAnotherFolder(t *testing.T) {
	stack := stacktest.New(t)
	stack.Graph("version: 1\nunits: {}\n")
	c := onStack(t, stack)
	c.write("Pulumi.yaml", c.read("Pulumi.yaml")+"\nstackConfigDir: stacks\n")
	call[object](c, "stacks/create", object{"stack": "moved"})
	id := c.run(object{"kind": "preview", "stack": "moved"})
	c.write("stacks/Pulumi.moved.yaml", c.read("stacks/Pulumi.moved.yaml")+"config: {size: 2}\n")
	c.refuses("operation/start", object{"kind": "up", "stack": "moved", "preview": id}, "has changed since this preview")
}
