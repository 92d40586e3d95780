package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/sandbox"
)

// stopAt starts an update, and signals Pulumi's whole process group when a node is asked to restart.
func (r *fleetRig) stopAt(id string, signal syscall.Signal) string {
	command := r.Pulumi("up", "--skip-preview")
	var output bytes.Buffer
	command.Stdout, command.Stderr, command.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	reached, exited := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(reached) })
	r.box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Method == "Reboot" && call.Node == id {
			arrive()
			<-exited
			return os.ErrClosed
		}
		return nil
	}})
	defer r.box.SetHooks(sandbox.Hooks{})
	r.must(command.Start())
	go func() { _ = command.Wait(); close(exited) }()
	select {
	case <-reached:
		r.must(syscall.Kill(-command.Process.Pid, signal))
	case <-exited:
		r.t.Fatalf("the update ended before it reached %s:\n%s", id, &output)
	}
	<-exited
	return output.String()
}

func TestL8_HalfDoneIsResumable(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 5})
	w := r.box.Workers()
	r.units(fleetOn("os", "os-update", fleetUpdateArgs(), w...))
	r.must(r.box.SetUpdateBehaviour(w[2], sandbox.FailsToInstall))
	r.Fail("up").Has("wave 1: drain, update and restart node "+w[0], "(canary)", "wave 5: ", "quorum: the smallest margin is 1",
		w[2]+" could not install", fmt.Sprintf("updated in this run: %s, %s", w[0], w[1]))
	r.must(r.box.SetUpdateBehaviour(w[2], sandbox.Good))

	if output := r.stopAt(w[3], syscall.SIGINT); !strings.Contains(output, "updated in this run: "+w[2]) {
		t.Errorf("the interrupted run does not say what it finished:\n%s", output)
	}
	if holder := fleetLockHolder(r); holder != "" {
		t.Errorf("after the interrupt, %s holds the lock", holder)
	}

	r.stopAt(w[4], syscall.SIGKILL)
	r.Run("cancel", "--yes")
	r.Up().Has("restart node " + w[4]).Lacks("restart node " + w[3])
	r.expectUpdated(w...)
	r.expectNoHarm(1)
	if cordoned := r.box.Cordoned(); cordoned != nil {
		t.Errorf("still cordoned: %v", cordoned)
	}
}

func TestN1_OneVoterAtATime(t *testing.T) {
	all := sandbox.Machine{Roles: fleetEverything}
	r := newFleetRig(t, sandbox.Options{Machines: []sandbox.Machine{all, all, all}})
	members, sick := r.box.Controllers(), r.followers()[0]
	var lines []string
	for i, id := range members {
		lines = append(lines, fleetOn(fmt.Sprint("os", i), "os-update", fleetUpdateArgs("maxUnavailable: 3"), id))
	}
	r.units(lines...)
	r.must(r.box.SetHeartbeats(sick, false))
	r.kill()
	r.refused().Has("no member restarts while the member " + sick + " is not healthy")

	r.outOfService = []string{sick}
	r.units(lines...)
	r.refused().Has("would end the cluster for good", "Nothing overrides this")

	r.outOfService = nil
	r.units(lines...)
	r.must(r.box.SetHeartbeats(sick, true))
	r.Up()
	r.expectUpdated(members...)
	r.expectNoHarm(1)
}

func TestN2_HealthyIsNotUpdated(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 2})
	w := r.box.Workers()
	for behaviour, timeout := range map[sandbox.Behaviour]string{sandbox.FallsBack: "5m", sandbox.NeverRestarts: "4s"} {
		r.units(fleetOn("os", "os-update", fleetUpdateArgs("timeout: "+timeout), w...))
		r.must(r.box.SetUpdateBehaviour(w[0], behaviour))
		r.Fail("up", "--skip-preview").Has("node "+w[0], "wanted "+fleetNewVersion+", running "+sandbox.DefaultVersion)
	}
	if slices.Contains(r.written("UpdateNode"), w[1]) {
		t.Error("the update went on past its canary")
	}
}

func TestN3_TheNodeWeTalkThroughGoesAway(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Controllers: 5, Workers: 1})
	// The lowest id is also the controller that the kubeconfig would point at.
	members := r.box.Controllers()
	silent, leader := members[0], members[1]
	r.must(r.box.MoveLeader(leader))
	r.must(r.box.Silence(silent))
	r.Setenv("METROPOLIS_ENDPOINTS=" + r.node(silent).Address + "," + r.node(leader).Address)
	r.outOfService = []string{silent}
	r.units(fleetUnit("os", "os-update", fleetUpdateArgs("activation: kexec"), "nodes: prod.nodes"))
	r.must(r.box.DropReplies("Reboot", sandbox.Always))
	r.Up().Has("out of service or not up: " + silent)
	r.expectUpdated(append(members[1:], r.box.Workers()...)...)
	r.expectNoHarm(1)
	if order := r.written("Reboot"); order[len(order)-1] != leader {
		t.Errorf("the leader %s was not the last of %v", leader, order)
	}
}

func TestFleetRemembersABrokenControllerThroughARefresh(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{})
	broken := r.followers()[0]
	r.must(r.box.SetUpdateBehaviour(broken, sandbox.BreaksKubernetes))
	r.units(fleetOn("os", "os-update", fleetUpdateArgs("timeout: 4s"), broken))
	r.Fail("up", "--skip-preview")
	r.Run("refresh", "--skip-preview")
	r.Fail("up", "--skip-preview").Has("An earlier run updated it", broken)
}

func TestL8_AKillDoesNotExcuseAWorkerThatWasNotDrained(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 2})
	w := r.box.Workers()
	r.must(r.box.SetUpdateBehaviour(w[0], sandbox.BreaksKubernetes))
	r.units(fleetOn("os", "os-update", fleetUpdateArgs("drain: false"), w...))
	r.stopAt(w[0], syscall.SIGKILL)
	r.Run("cancel", "--yes")
	// The restart that the killed run asked for.
	r.must(r.box.Reboot(w[0]))
	r.box.Advance(time.Minute)
	r.units(fleetOn("os", "os-update", fleetUpdateArgs("drain: false, timeout: 4s"), w...))
	r.Fail("up", "--skip-preview").Has("An earlier run updated it", w[0])
	if r.node(w[1]).Restarts > 0 || r.box.Cordoned() != nil {
		t.Errorf("the second worker restarted %d times; cordoned: %v", r.node(w[1]).Restarts, r.box.Cordoned())
	}
}
