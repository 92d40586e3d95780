package sandbox_test

import (
	"encoding/pem"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func isFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

func TestStateOutlivesTheSandbox(t *testing.T) {
	options := sandbox.Options{Dir: filepath.Join(t.TempDir(), "state"), Workers: 1, Pending: 2, Timing: sandbox.Timing{Commit: time.Hour}}
	first := start(t, options)
	wantError(t, errorOf(sandbox.Start(t.Context(), options)), "another sandbox is running")
	pending := first.PendingNodes()
	check(t, first.MoveLeader(""))
	check(t, first.Approve(pending[0]))
	check(t, first.SetLabel(pending[0], "rack", "7"))
	check(t, approve(t, first, pending[1]))
	env, leader, approved := first.Env(), first.Leader(), node(first, pending[0])
	check(t, first.Close())

	second := start(t, sandbox.Options{Dir: options.Dir})
	want(t, "resumed", []bool{first.Resumed(), second.Resumed()}, []bool{false, true})
	if second.Proxy() == first.Proxy() && second.DNS().Addr() == first.DNS().Addr() {
		want(t, "the variables", second.Env(), env)
	} else if isFree(first.Proxy()) && second.Proxy() != first.Proxy() {
		t.Errorf("the proxy moved from the free %s to %s", first.Proxy(), second.Proxy())
	}
	want(t, "the pending nodes", second.PendingNodes(), pending)
	want(t, "the leader", second.Leader(), leader)
	want(t, "the approved node", node(second, pending[0]), approved)
	want(t, "the node that was STANDBY", node(second, pending[1]).Health, apipb.Node_HEALTH_HEALTHY)
	want(t, "nodes over the network", len(must(getNodes(t.Context(), dialLeader(t, second), ""))), 6)
	key, _ := pem.Decode(must(os.ReadFile(filepath.Join(second.ConfigDir(), "owner-key.pem"))))
	want(t, "the owner key", []any{key.Type, len(key.Bytes)}, []any{"METROPOLIS INITIAL OWNER PRIVATE KEY", 64})
	check(t, second.Close())

	// Another process may take the port at any time, so this one does, if it still can.
	if squatter, err := net.Listen("tcp", second.Proxy()); err == nil {
		third := start(t, options)
		must(getNodes(t.Context(), dialLeader(t, third), ""))
		check(t, squatter.Close())
	}
	check(t, filepath.WalkDir(options.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && runtime.GOOS != "windows" && must(entry.Info()).Mode().Perm()&0o077 != 0 {
			t.Errorf("others can use %s", path)
		}
		return err
	}))
}

func TestStateIsSavedWhileRunning(t *testing.T) {
	dir, afterKill := t.TempDir(), t.TempDir()
	s := start(t, sandbox.Options{Dir: dir, Pending: 1})
	id := s.PendingNodes()[0]
	check(t, s.Approve(id))
	eventually(t, "a copy of the state has the approval", func() bool {
		check(t, os.WriteFile(filepath.Join(afterKill, "cluster.json"), must(os.ReadFile(filepath.Join(dir, "cluster.json"))), 0o600))
		copied := start(t, sandbox.Options{Dir: afterKill})
		defer func() { check(t, copied.Close()) }()
		return node(copied, id).State == stateUp
	})
}

func TestBadStartsLoseNothing(t *testing.T) {
	for _, c := range []struct{ file, content, complaint string }{
		{"cluster.json", `{"Version": 2, "Cluster": []}`, "has format 2"},
		{"cluster.json", `{"Version": 1, "Clus`, "is not a sandbox's state"},
		{"cluster.json", `{"Version": 1, "Machines": [{}]}`, "parts are missing"},
		{"metroctl/owner-key.pem", "a real cluster's key", "belong to no sandbox"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, c.file)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(c.content), 0o600))
		wantError(t, errorOf(sandbox.Start(t.Context(), sandbox.Options{Dir: dir})), c.complaint)
		want(t, c.file, string(must(os.ReadFile(path))), c.content)
	}
	for complaint, options := range map[string]sandbox.Options{
		"negative":         {Workers: -1},
		"at most 50000":    {Workers: 30_000, Pending: 30_000},
		"at most 250":      {Controllers: 251},
		"consensus member": {Machines: []sandbox.Machine{{Roles: sandbox.Roles{KubernetesController: true}}}},
		"is not X.Y.Z":     {Machines: []sandbox.Machine{{Version: "1.2"}}},
	} {
		wantError(t, errorOf(sandbox.Start(t.Context(), options)), complaint)
	}
}

func TestRebuild(t *testing.T) {
	s := start(t, sandbox.Options{Pending: 1})
	old, endpoints, leader := dialLeader(t, s), s.Endpoints(), s.Leader()
	must(getNodes(t.Context(), old, ""))
	check(t, s.Approve(s.PendingNodes()[0]))
	check(t, s.Rebuild(t.Context()))

	want(t, "endpoints", s.Endpoints(), endpoints)
	want(t, "the old leader's entry", node(s, leader).ID, "")
	want(t, "the pending node", node(s, s.PendingNodes()[0]).State, stateNew)
	ca, _ := pem.Decode(must(os.ReadFile(filepath.Join(s.ConfigDir(), "ca.pem"))))
	want(t, "ca.pem", ca.Bytes, s.CA().Raw)
	must(getNodes(t.Context(), dialLeader(t, s), ""))
	if _, err := getNodes(t.Context(), old, ""); err == nil {
		t.Error("the old credentials still work")
	}
}

func TestSeedRepeatsIDs(t *testing.T) {
	options := sandbox.Options{InProcess: true, Seed: 7}
	want(t, "ids", start(t, options).Controllers(), start(t, options).Controllers())
}

func TestTenThousandNodes(t *testing.T) {
	s := start(t, sandbox.Options{Dir: t.TempDir(), Workers: 9_000, Pending: 997})
	addresses := map[string]bool{}
	for _, n := range must(getNodes(t.Context(), dialLeader(t, s), "node.health == HEALTH_HEALTHY")) {
		addresses[n.Status.ExternalAddress] = true
	}
	want(t, "distinct addresses", len(addresses), 9_003)
}

func BenchmarkStart(b *testing.B) {
	for name, options := range map[string]sandbox.Options{
		"20 nodes in process": {InProcess: true, Workers: 17},
		"10000 nodes":         {Workers: 9_997},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if !options.InProcess {
					options.Dir = b.TempDir()
				}
				if err := must(sandbox.Start(b.Context(), options)).Close(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
