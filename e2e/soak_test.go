package e2e_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mitchellh/go-ps"

	"github.com/metrostate-io/metrostate/sandbox"
)

var (
	soakRounds = flag.Int("soak.rounds", 6, "how many faulty updates TestSoak runs")
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of TestSoak's faults")
)

// childrenOf returns the processes that a process has started, and whose program's name starts with a prefix.
func childrenOf(parent *os.Process, prefix string) (children []*os.Process) {
	all, _ := ps.Processes()
	for _, p := range all {
		if p.PPid() == parent.Pid && strings.HasPrefix(p.Executable(), prefix) {
			if child, err := os.FindProcess(p.Pid()); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

func killAll(processes []*os.Process) {
	for _, p := range processes {
		_ = p.Kill() // It may have ended by itself.
	}
}

// followAdvice updates until that succeeds, and returns the remedies that it took. Only a killed Pulumi may need any:
// the one that its message names, and the one that the manual gives for its file backend.
func (q *quickstart) followAdvice(transcript *strings.Builder) (taken []string) {
	for {
		output, err := q.Pulumi("up", "--skip-preview", "--suppress-outputs").CombinedOutput()
		transcript.Write(output)
		asksFor := func(remedy, message string) bool {
			if !bytes.Contains(output, []byte(message)) || slices.Contains(taken, remedy) {
				return false
			}
			taken = append(taken, remedy)
			return true
		}
		switch sidecar := filepath.Join(q.Backend, ".pulumi", "stacks", "project", "test.json.attrs"); {
		case err == nil:
			return taken
		case asksFor("cancel", "pulumi cancel"):
			q.Run("cancel", "--yes")
		case asksFor("delete the empty .attrs", "failed to load checkpoint: EOF"):
			text, err := os.ReadFile(sidecar)
			expectEqual(q.t, "the sidecar", string(text), "")
			must(q.t, errors.Join(err, os.Remove(sidecar)))
		default:
			q.t.Fatalf("the update still fails after %v. The last runs:\n%s", taken, transcript.String()[max(0, transcript.Len()-8000):])
		}
	}
}

// Each round adds a machine, changes a label and moves a DNS name, and is hit by one fault on the way.
func TestSoak(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 3})
	faults := []struct {
		name   string
		strike func(cli *os.Process)
	}{
		{"kill the CLI", func(cli *os.Process) {
			plugins := childrenOf(cli, "pulumi-")
			t.Cleanup(func() { killAll(plugins) })
			killAll([]*os.Process{cli})
		}},
		{"kill the resource plugin", func(cli *os.Process) { killAll(childrenOf(cli, "pulumi-resource")) }},
		{"kill the language plugin", func(cli *os.Process) { killAll(childrenOf(cli, "pulumi-language")) }},
		{"move the leader", func(*os.Process) { must(t, q.box.MoveLeader("")) }},
		{"drop replies", func(*os.Process) {
			for _, method := range []string{"ApproveNode", "UpdateNodeRoles", "UpdateNodeLabels"} {
				must(t, q.box.DropReplies(method, 2))
			}
		}},
		{"refuse DNS", func(*os.Process) { q.box.DNS().RefuseWrites(true) }},
	}
	contacted := make(chan struct{}, 1)
	q.box.SetHooks(sandbox.Hooks{Before: func(sandbox.Call) error {
		select {
		case contacted <- struct{}{}:
		default:
		}
		return nil
	}})

	random := rand.New(rand.NewPCG(*soakSeed, 0))
	ids := q.box.PendingNodes()
	var transcript strings.Builder
	// span is how long an undisturbed update works, from its first call to the cluster.
	span, failures, remedies := 300*time.Millisecond, 0, map[string]int{}
	for round := range *soakRounds {
		added, err := q.box.AddMachines(sandbox.Machine{})
		must(t, err)
		ids = append(ids, added...)
		name := fmt.Sprintf("round-%d.sandbox.test", round)
		q.Setenv("SANDBOX_PENDING_NODES=" + strings.Join(ids[max(0, len(ids)-8):], ","))
		q.edit("nodes.${env:SANDBOX_DNS_ZONE}", name, "k8sCluster: rack-7.", "k8sCluster: pool.", "outputs:\n", fmt.Sprintf(`  pool:
    type: metropolis.node-pool
    args: {roles: KubernetesWorker, labels: {round: %d}}
    inputs: {cluster: rack-7.cluster, nodes: rack-7.nodes}
outputs:
`, round))

		fault, moment := faults[round%len(faults)], random.Float64()
		var output bytes.Buffer
		up := q.Pulumi("up", "--skip-preview", "--suppress-outputs")
		up.Stdout, up.Stderr = &output, &output
		select {
		case <-contacted:
		default:
		}
		must(t, up.Start())
		<-contacted
		started := time.Now()
		time.Sleep(time.Duration(moment * float64(span)))
		fault.strike(up.Process)
		err = up.Wait()
		q.box.DNS().RefuseWrites(false)
		transcript.Write(output.Bytes())
		if err == nil {
			span = time.Since(started)
		} else {
			failures++
			for _, remedy := range q.followAdvice(&transcript) {
				remedies[remedy]++
			}
		}

		expectEqual(t, "names", q.box.DNS().Names(), []string{"_metrostate." + apiName, "_metrostate." + name, apiName, name})
		expectEqual(t, "addresses", q.lookup(name, "A"), addressesOf(q.box, nil))
		expectEqual(t, "workers", len(q.box.Workers()), len(ids))
		for _, id := range ids[max(0, len(ids)-8):] {
			node, _ := q.box.Node(id)
			expectEqual(t, "the label of "+id, node.Labels["round"], fmt.Sprint(round))
		}
		if t.Failed() {
			t.Fatalf("round %d (%s at %.2f of the way) ended with %v:\n%s", round, fault.name, moment, err, &output)
		}
	}
	t.Logf("%d of %d updates failed, and each converged afterwards. Remedies: %v", failures, *soakRounds, remedies)
	q.ExpectClean()
	_, telltales := ownerSecrets(t, q.box)
	q.ExpectNoSecrets(transcript.String(), append(telltales, q.box.DNS().KeySecret())...)
}
