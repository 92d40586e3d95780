package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

var (
	master  = sandbox.Roles{ConsensusMember: true, KubernetesController: true}
	patient = fleet.Run{Owner: "test", Timeout: time.Minute}
	// unhurried outlasts the machines of sandbox.RealTiming.
	unhurried = fleet.Run{Owner: "test", Timeout: time.Hour}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

func start(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	options.InProcess = true
	box, err := sandbox.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { _ = box.Close() })
	return box
}

// inVirtualTime runs a test against machines that are as slow as real ones.
func inVirtualTime(t *testing.T, options sandbox.Options, test func(*testing.T, *sandbox.Sandbox)) {
	synctest.Test(t, func(t *testing.T) {
		options.Timing = sandbox.RealTiming()
		test(t, start(t, options))
	})
}

func updateTo(t *testing.T, version string, ids ...string) fleet.UpdateGoal {
	image, err := metropolis.ParseImage(fmt.Sprintf("%s/node:%s@sha256:%064d", sandbox.TrialRegistry, version, 0))
	check(t, err)
	parsed, err := metropolis.ParseVersion(version)
	check(t, err)
	return fleet.UpdateGoal{Nodes: ids, Image: image, Version: parsed, MaxUnavailable: 1, Canary: 1, Drain: true}
}

func stagedNodes(box *sandbox.Sandbox) (ids []string) {
	for _, node := range box.Nodes() {
		if node.StagedVersion != "" {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

func TestAnUpdateGoesAsItsPlanSays(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 7}, func(t *testing.T, box *sandbox.Sandbox) {
		f, leader, workers := fleet.Over(box), box.Leader(), box.Workers()
		goal := updateTo(t, "0.2.0", slices.Concat(workers, box.Controllers())...)
		goal.MaxUnavailable = 2
		plan, err := f.PlanUpdate(t.Context(), goal)
		check(t, err)
		planned := map[string]int{}
		for _, step := range plan.Steps {
			var wave int
			_, err := fmt.Sscanf(step.Text, "wave %d: ", &wave)
			check(t, err)
			planned[step.NodeID] = wave
		}
		if planned[workers[0]] != 1 || planned[workers[1]] != 2 || planned[leader] != 7 || !strings.HasPrefix(plan.Notes[0], "quorum: the smallest margin is 0") {
			t.Errorf("the plan is %v", plan)
		}

		box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
			if call.Method != "UpdateNode" && call.Method != "Reboot" {
				return nil
			}
			turn := planned[leader] // The earliest wave that is not done.
			for _, node := range box.Nodes() {
				if !strings.HasPrefix(node.Version, "0.2.0") {
					turn = min(turn, planned[node.ID])
				}
			}
			isWorker := slices.Contains(workers, call.Node)
			mayBeAhead := call.Method == "UpdateNode" && isWorker && turn > 1
			if wave := planned[call.Node]; wave != turn && (!mayBeAhead || wave != turn+1) {
				t.Errorf("%s for a node of wave %d came during wave %d", call.Method, wave, turn)
			}
			if call.Method == "Reboot" && isWorker && !slices.Contains(box.Cordoned(), call.Node) {
				t.Errorf("%s restarts without a cordon", call.Node)
			}
			return nil
		}})
		_, err = f.Update(t.Context(), goal, unhurried)
		check(t, err)
		if restarts := box.Calls()["Reboot"]; restarts != 10 || box.Cordoned() != nil || box.Safety().MostNodesDown != 2 {
			t.Errorf("%d restarts, %v cordoned, %+v", restarts, box.Cordoned(), box.Safety())
		}
	})
}

func TestAFailureNamesTheNodesLeftStaged(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 5}, func(t *testing.T, box *sandbox.Sandbox) {
		w := box.Workers()
		check(t, box.SetUpdateBehaviour(w[1], sandbox.FallsBack))
		_, err := fleet.Over(box).Update(t.Context(), updateTo(t, "0.2.0", w...), unhurried)
		expectError(t, err, w[1]+" restarted on the wrong version", "updated in this run: "+w[0], "whatever its cause: "+w[2])
		if staged := stagedNodes(box); !slices.Equal(staged, w[2:3]) || box.Cordoned() != nil {
			t.Errorf("staged: %v, cordoned: %v", staged, box.Cordoned())
		}
	})
}

func TestOnlyUnencryptedStorageSurvivesARestartWithoutQuorum(t *testing.T) {
	for policy, refusal := range map[commonpb.ClusterConfiguration_StorageSecurityPolicy]string{
		commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_ENCRYPTION: "end the cluster for good",
		commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_PERMISSIVE:       "end the cluster for good",
		commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_INSECURE:   "",
	} {
		for members := 1; members <= 2; members++ {
			inVirtualTime(t, sandbox.Options{Controllers: members, Storage: policy}, func(t *testing.T, box *sandbox.Sandbox) {
				goal := updateTo(t, "0.2.0", box.Controllers()...)
				_, err := fleet.Over(box).PlanUpdate(t.Context(), goal)
				expectError(t, err, "restarting node")
				goal.AllowDowntime = true
				if _, err = fleet.Over(box).Update(t.Context(), goal, unhurried); refusal == "" {
					check(t, err)
				} else if expectError(t, err, refusal); len(box.Writes()) > 0 {
					t.Errorf("the cluster was written to: %v", box.Writes())
				}
			})
		}
	}
}

func TestTwoStacksShareTheLock(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 2}, func(t *testing.T, box *sandbox.Sandbox) {
		members, outcomes := box.Controllers(), make(chan error)
		for i, id := range slices.Concat(members, box.Workers()) {
			go func() {
				// The later ones plan while a node is down.
				time.Sleep(time.Duration(i/2) * 50 * time.Second)
				f, goal := fleet.Over(box), updateTo(t, "0.2.0", id)
				_, err := f.PlanUpdate(t.Context(), goal)
				if err == nil {
					_, err = f.Update(t.Context(), goal, unhurried)
				}
				outcomes <- err
			}()
		}
		for range 5 {
			check(t, <-outcomes)
		}
		if safety := box.Safety(); safety.MostNodesDown != 1 || box.Calls()["Reboot"] != 5 {
			t.Errorf("%d restarts: %+v", box.Calls()["Reboot"], safety)
		}
	})
}

func TestAnInterruptStopsPromptlyAndReleasesTheLock(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 2}, func(t *testing.T, box *sandbox.Sandbox) {
		goal := updateTo(t, "0.2.0", box.Workers()...)
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(45*time.Second, interrupt)
		started := time.Now()
		restarting, err := fleet.Over(box).Update(ctx, goal, unhurried)
		if !errors.Is(err, context.Canceled) || time.Since(started) > 46*time.Second || !slices.Equal(restarting, box.Workers()[:1]) {
			t.Fatalf("after %v, restarting %v: %v", time.Since(started), restarting, err)
		}
		// With the lock free, only the saved list excuses the node that is down.
		_, err = fleet.Over(box).PlanUpdate(t.Context(), goal)
		expectError(t, err, restarting[0]+" is not healthy")
		goal.Restarting = restarting
		_, err = fleet.Over(box).PlanUpdate(t.Context(), goal)
		check(t, err)
		_, err = fleet.Over(box).Update(t.Context(), goal, unhurried)
		if check(t, err); box.Calls()["Reboot"] != 2 || box.Cordoned() != nil {
			t.Errorf("%d restarts, %v cordoned", box.Calls()["Reboot"], box.Cordoned())
		}
	})
}

func TestADeadMemberGoesBeforeItsReplacementComes(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 1}, func(t *testing.T, box *sandbox.Sandbox) {
		dead, spare := box.Controllers()[0], box.Workers()[0]
		check(t, box.KillDisk(dead))
		time.Sleep(time.Minute)
		goal := fleet.RoleGoal{Nodes: map[string]fleet.Assignment{spare: assignment(master)}, MaxDemotions: 1}
		_, err := fleet.Over(box).PlanRoles(t.Context(), goal)
		expectError(t, err, "etcd adds no member while one is missing, and "+dead)

		goal.Nodes[dead] = fleet.Assignment{}
		check(t, fleet.Over(box).SetRoles(t.Context(), goal, unhurried))
		if node, _ := box.Node(spare); node.Roles != master || !node.Voter || box.Writes()[0].Node != dead {
			t.Errorf("the spare is %+v, after %v", node, box.Writes())
		}
	})
}

func TestVersionsAndImagesAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		wanted, running string
		matches, older  bool
	}{
		{" V1.2.3\r\n", "1.2.3-g0a1b2c3d", true, false},
		{"1.2.3", "1.2.3-nostamp", true, false},
		{"1.2.3", "1.2.3-dev4.g0a1b2c3d", false, true},
		{"1.2.3-G0A1B2C3D", "1.2.3-g0a1b2c3d", true, false},
		{"1.2.3-g0a1b2c3d", "1.2.3-g0a1b2c3d.dirty", false, false},
		{"1.9.0", "1.10.0-nostamp", false, true},
		{"1.2.3", "", false, false},
	} {
		v, err := metropolis.ParseVersion(c.wanted)
		if err != nil || v.Matches(c.running) != c.matches || v.Precedes(c.running) != c.older {
			t.Errorf("%+v: %v", c, err)
		}
	}
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		" Host:5000/os/node:V1" + strings.ToUpper(digest) + "\n": "https://host:5000/os/node:V1" + digest,
		"http://[::1]/node" + digest:                             "http://[::1]/node" + digest,
		"host/node:latest":                                       "",
		"user:hunter2@host/node" + digest:                        "",
	} {
		image, err := metropolis.ParseImage(text)
		if err == nil && image.String() != want || err != nil && (want != "" || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q gives %v, %v", text, image, err)
		}
	}
}
