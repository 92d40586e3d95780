package fleet_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/sandbox"
)

var brief = fleet.Run{Owner: "first", Timeout: 3 * time.Minute}

func brokenUpdate(t *testing.T, box *sandbox.Sandbox, ids ...string) fleet.UpdateGoal {
	image, err := box.AddImage(sandbox.Image{Version: "0.2.0", Behaviour: sandbox.BreaksKubernetes})
	check(t, err)
	goal := updateTo(t, "0.2.0", ids...)
	goal.Image, err = metropolis.ParseImage(image.Reference())
	check(t, err)
	return goal
}

func TestAnImageThatBreaksKubernetesReachesOneNodeHoweverOftenItIsTried(t *testing.T) {
	for name, c := range map[string]struct {
		nodes           func(*sandbox.Sandbox) []string
		drain, remember bool
		failure         string
	}{
		"controllers":          {(*sandbox.Sandbox).Controllers, true, true, "does not serve Kubernetes"},
		"controllers, killed":  {(*sandbox.Sandbox).Controllers, true, false, "does not serve Kubernetes"},
		"the last controller":  {func(box *sandbox.Sandbox) []string { return box.Controllers()[:1] }, true, true, "does not serve Kubernetes"},
		"workers, not drained": {(*sandbox.Sandbox).Workers, false, true, "has not become Ready"},
		"undrained, killed":    {(*sandbox.Sandbox).Workers, false, false, "has not become Ready"},
		"workers, killed":      {(*sandbox.Sandbox).Workers, true, false, "has not become Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, sandbox.Options{Workers: 3}, func(t *testing.T, box *sandbox.Sandbox) {
				goal := brokenUpdate(t, box, c.nodes(box)...)
				goal.Drain = c.drain
				for range 3 {
					f := fleet.Over(box)
					plan, err := f.PlanUpdate(t.Context(), goal)
					if check(t, err); len(plan.Steps) == 0 {
						t.Fatal("nothing is left to do")
					}
					restarting, err := f.Update(t.Context(), goal, brief)
					if expectError(t, err, c.failure); c.remember {
						goal.Restarting = restarting
					}
				}
				if restarts := box.Calls()["Reboot"]; restarts != 1 || stagedNodes(box) != nil {
					t.Errorf("%d restarts, %v staged", restarts, stagedNodes(box))
				}
				repair := updateTo(t, "0.3.0", goal.Nodes...)
				repair.Restarting = goal.Restarting
				_, err := fleet.Over(box).Update(t.Context(), repair, brief)
				if check(t, err); box.Cordoned() != nil {
					t.Errorf("cordoned: %v", box.Cordoned())
				}
			})
		})
	}
}

func TestAFailedUpdateStopsItsSiblings(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 1}, func(t *testing.T, box *sandbox.Sandbox) {
		f := fleet.Over(box)
		_, err := f.Update(t.Context(), brokenUpdate(t, box, box.Workers()...), brief)
		expectError(t, err, "has not become Ready")
		_, err = f.Update(t.Context(), brokenUpdate(t, box, box.Controllers()...), patient)
		if expectError(t, err, "the update first has failed"); box.Calls()["UpdateNode"] != 1 {
			t.Errorf("the calls were %v", box.Calls())
		}
	})
}

func TestRollingBackWhileKubernetesIsDown(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Machines: []sandbox.Machine{
		{Roles: master}, {Roles: sandbox.Roles{ConsensusMember: true}}, {Roles: sandbox.Roles{ConsensusMember: true}},
	}}, func(t *testing.T, box *sandbox.Sandbox) {
		var controller string
		for _, node := range box.Nodes() {
			if node.Roles == master {
				controller = node.ID
			}
		}
		_, err := fleet.Over(box).Update(t.Context(), brokenUpdate(t, box, controller), brief)
		expectError(t, err, "does not serve Kubernetes")
		back, run := updateTo(t, "0.1.0", controller), brief
		back.AllowDowngrade = true
		_, err = fleet.Over(box).Update(t.Context(), back, run)
		expectError(t, err, fleet.EnvLeaseOptional+"=true")
		run.LeaseOptional = true
		_, err = fleet.Over(box).Update(t.Context(), back, run)
		check(t, err)
		if node, _ := box.Node(controller); !strings.HasPrefix(node.Version, "0.1.0") {
			t.Errorf("the controller runs %s", node.Version)
		}
	})
}

func TestALateHeartbeatSkipsNoDrain(t *testing.T) {
	for offset := time.Duration(0); offset < 12*time.Second; offset += 500 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			timing := sandbox.RealTiming()
			timing.HeartbeatInterval += 1500 * time.Millisecond
			box := start(t, sandbox.Options{Workers: 1, Timing: timing})
			worker := box.Workers()[0]
			// It beats out of step with the members, whose own lateness is waited out.
			check(t, box.SetHeartbeats(worker, false))
			time.Sleep(4 * time.Second)
			check(t, box.SetHeartbeats(worker, true))
			time.Sleep(time.Minute + offset)
			check(t, fleet.Over(box).SetRoles(t.Context(), fleet.RoleGoal{Nodes: map[string]fleet.Assignment{worker: {}}, MaxDemotions: 1}, patient))
			if !slices.Contains(box.Cordoned(), worker) {
				t.Errorf("at %v, the worker was not drained", offset)
			}
		})
	}
}

func TestOnlyADeadMemberLeavesThreeWithoutConsent(t *testing.T) {
	inVirtualTime(t, sandbox.Options{}, func(t *testing.T, box *sandbox.Sandbox) {
		old := box.Controllers()[0]
		goal := fleet.RoleGoal{Nodes: map[string]fleet.Assignment{old: {}}, Remove: true, SkipDecommissioning: true}
		if expectError(t, fleet.Over(box).SetRoles(t.Context(), goal, patient), old, "allowFewerMembers"); len(box.Writes()) > 0 {
			t.Errorf("the cluster was written to: %v", box.Writes())
		}
		check(t, box.KillDisk(old))
		time.Sleep(time.Minute)
		check(t, fleet.Over(box).SetRoles(t.Context(), goal, patient))
	})
}

func TestAnOperatorsCordonStaysDespiteOurLabel(t *testing.T) {
	inVirtualTime(t, sandbox.Options{Workers: 1}, func(t *testing.T, box *sandbox.Sandbox) {
		worker, api := box.Workers()[0], kube.Over(box.KubernetesTransport(box.Leader()), "sandbox")
		check(t, api.Cordon(t.Context(), worker, "update"))
		for _, value := range []string{"null", "true"} {
			patch := []byte(`{"spec": {"unschedulable": ` + value + `}}`)
			_, err := kube.Do[struct{}](t.Context(), api, kube.Request{Method: http.MethodPatch, Path: "/api/v1/nodes/" + worker, Body: patch})
			check(t, err)
		}
		_, err := fleet.Over(box).Update(t.Context(), updateTo(t, "0.2.0", worker), brief)
		check(t, err)
		if ours, err := api.Cordons(t.Context()); err != nil || len(ours) > 0 || box.Cordoned() == nil {
			t.Errorf("ours: %v, cordoned: %v, %v", ours, box.Cordoned(), err)
		}
	})
}
