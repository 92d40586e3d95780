//go:build unix

package e2e_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

const workflowFile = "examples/pipeline/.github/workflows/metrostate.yml"

func TestWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	actionlint := testenv.Program(t, "actionlint", "install the conda-forge package actionlint")
	runExpecting(t, exec.Command(actionlint, filepath.Join(testenv.Root(t), workflowFile)), 0)
}

// workflowScript returns the script of a step of the example's workflow.
func workflowScript(t *testing.T, name string) string {
	t.Helper()
	var workflow struct {
		Jobs struct {
			Stack struct{ Steps []struct{ Name, Run string } }
		}
	}
	must(t, yaml.Unmarshal([]byte(readTextFile(t, testenv.Root(t), workflowFile)), &workflow))
	for _, step := range workflow.Jobs.Stack.Steps {
		if step.Name == name {
			return step.Run
		}
	}
	t.Fatalf("the workflow has no step %q", name)
	return ""
}

// The workflow's own scripts run here, on two runners that share only a PostgreSQL server and what git would carry.
// Of GitHub, only its variables and `gh` are simulated.
func TestWorkflowOnSharedState(t *testing.T) {
	t.Parallel()
	password := rand.Text()
	backend := startPostgres(t, password)
	staging, production := stacktest.Sandbox(t, sandbox.Options{Pending: 1}), stacktest.Sandbox(t, sandbox.Options{Pending: 2})
	environment := func(stack string, box *sandbox.Sandbox) []string {
		return []string{
			"PULUMI_STACK=" + stack, "METROPOLIS_PROXY=" + box.Proxy(), "TSIG_NAME=" + box.DNS().KeyName(), "TSIG_SECRET=" + box.DNS().KeySecret(),
			"OWNER_KEY=" + readTextFile(t, box.ConfigDir(), "owner-key.pem"), "OWNER_CERTIFICATE=" + readTextFile(t, box.ConfigDir(), "owner.pem"),
		}
	}
	inStaging, inProduction := environment("staging", staging), environment("production", production)

	bin := t.TempDir()
	must(t, os.Symlink(filepath.Join(stacktest.Bin(t), "metrostate"), filepath.Join(bin, "metrostate")))
	must(t, os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\necho \"comment on $3\"; cat \"$5\"\n"), 0o755))
	newRunner := func(checkout string) *workstation {
		temp := t.TempDir()
		w := newWorkstation(t, bin, "PULUMI_BACKEND_URL="+backend, "PGPASSWORD="+password, "PULUMI_CONFIG_PASSPHRASE=test",
			"RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+filepath.Join(temp, "summary"), "PULL_REQUEST=7")
		must(t, os.CopyFS(w.dir, os.DirFS(checkout)))
		w.run("metrostate install")
		return w
	}
	step := func(w *workstation, name string, env []string) *exec.Cmd {
		return w.shell(workflowScript(t, name), env...)
	}

	first := newRunner(filepath.Join(testenv.Root(t), "examples", "pipeline"))
	key, late := sandbox.NewKey()
	configure := func(w *workstation, stack string, box *sandbox.Sandbox, nodes ...string) {
		w.run(fmt.Sprintf("pulumi config set-all --stack %s --plaintext endpoints=%s --plaintext nodes=%s --plaintext dnsServer=%s --plaintext zone=sandbox.test --plaintext domain=%[1]s.sandbox.test",
			stack, box.Endpoints()[0], strings.Join(nodes, ","), box.DNS().Addr()))
	}
	for stack, box := range map[string]*sandbox.Sandbox{"staging": staging, "production": production} {
		first.run("pulumi stack init --no-select " + stack)
		configure(first, stack, box, box.PendingNodes()...)
	}
	second := newRunner(first.dir)
	published := func(stack string, box *sandbox.Sandbox) {
		t.Helper()
		expectEqual(t, "the addresses of "+stack, testenv.Lookup(t, box.DNS().Addr(), "nodes."+stack+".sandbox.test", "A"), addressesOf(box, nil))
	}

	runExpecting(t, step(first, "Plan", inStaging), 0, "comment on 7\n### Plan for `staging`: changes", "approve node "+staging.PendingNodes()[0])
	runExpecting(t, step(first, "Deploy", inStaging), 0)
	runExpecting(t, step(second, "Deploy", inProduction), 0)
	published("staging", staging)
	published("production", production)
	runExpecting(t, step(second, "Check for drift", inStaging), 0)

	// The second runner continues the first one's stack, and holds it while it waits for a node.
	configure(second, "staging", staging, staging.PendingNodes()[0], late)
	finish := startWaitingUp(t, step(second, "Deploy", inStaging))
	if output, err := step(first, "Deploy", inStaging).CombinedOutput(); err == nil || !strings.Contains(string(output), "the stack is currently locked") {
		t.Errorf("a second update at once should be refused, and ended with %v\n%s", err, output)
	}
	_, err := staging.AddMachines(sandbox.Machine{Key: key})
	must(t, err)
	expectEqual(t, "the status of the update that held the lock", finish(), 0)
	published("staging", staging)
	must(t, os.WriteFile(filepath.Join(first.dir, "Pulumi.staging.yaml"), []byte(readTextFile(t, second.dir, "Pulumi.staging.yaml")), 0o644))
	runExpecting(t, step(first, "Check for drift", inStaging), 0)

	must(t, production.DNS().Remove("nodes.production.sandbox.test. 300 IN A "+addressesOf(production, nil)[0]))
	runExpecting(t, step(first, "Check for drift", inProduction), 2)
	first.run(`cat "$GITHUB_STEP_SUMMARY"`, "### Plan for `staging`: no changes", "Drift in 1 unit.")
	runExpecting(t, step(first, "Refresh", inProduction), 0)
	runExpecting(t, step(first, "Deploy", inProduction), 0)
	published("production", production)

	// Pulumi quotes the URL of a backend that it cannot open.
	wrong := "PULUMI_BACKEND_URL=" + strings.Replace(backend, "pulumi@", "nobody:"+password+"@", 1)
	if comment := runExpecting(t, step(first, "Plan", append(inStaging, wrong)), 1, "`staging`: failed", "authentication failed"); strings.Contains(comment, password) {
		t.Errorf("the comment holds the database's password:\n%s", comment)
	}
}
