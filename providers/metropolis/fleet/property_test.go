package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/sandbox"
)

// TestRandomClustersGoalsAndFaults lets the sandbox judge. One case reruns with -run 'TestRandom.*/^SEED$'.
func TestRandomClustersGoalsAndFaults(t *testing.T) {
	var converged, blocked, struck atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d converged, %d blocked, %d faults struck", converged.Load(), blocked.Load(), struck.Load())
	})
	for seed := range uint64(2000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				c := newRandomCase(t, seed)
				for range c.IntN(3) {
					struck.Add(c.runWithFaults())
				}
				c.heal()
				err := c.pursue(t.Context(), fleet.Over(c.box))
				c.judge(err)
				if err == nil {
					converged.Add(1)
				} else {
					blocked.Add(1)
				}
			})
		})
	}
}

type randomCase struct {
	*rand.Rand
	t   *testing.T
	box *sandbox.Sandbox
	ids []string
	// dead is a machine that never returns, or empty.
	dead string

	pursue  func(context.Context, *fleet.Fleet) error
	reached func(sandbox.Node, bool) bool
	goal    []string
	// possible says that the goal can be reached if no machine is dead.
	possible bool
	mostDown int
	healing  sync.WaitGroup
}

func (c *randomCase) oneIn(n int) bool { return c.IntN(n) == 0 }
func (c *randomCase) anyNode() string  { return c.ids[c.IntN(len(c.ids))] }

func (c *randomCase) roles(member bool) sandbox.Roles {
	return sandbox.Roles{ConsensusMember: member, KubernetesController: member && !c.oneIn(3), KubernetesWorker: c.oneIn(2)}
}

func newRandomCase(t *testing.T, seed uint64) *randomCase {
	c := &randomCase{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
	members := 1 + c.IntN(5)
	machines := []sandbox.Machine{{Roles: master}}
	for i := range members - 1 + c.IntN(6) {
		machines = append(machines, sandbox.Machine{Up: true, Roles: c.roles(i < members-1)})
	}
	timing := sandbox.RealTiming()
	timing.Staging, timing.Reboot = time.Second, time.Duration(1+c.IntN(14))*time.Second
	timing.HeartbeatInterval += time.Duration(c.IntN(2)) * 300 * time.Millisecond // Then health flickers.
	c.box = start(t, sandbox.Options{Machines: machines, Timing: timing, Seed: seed + 1})
	for _, node := range c.box.Nodes() {
		if c.ids = append(c.ids, node.ID); !c.oneIn(4) {
			c.goal = append(c.goal, node.ID)
		}
	}
	var outOfService []string
	if victim, _ := c.box.Node(c.anyNode()); c.oneIn(3) && (!victim.Voter || members >= 3) {
		if c.dead = victim.ID; c.oneIn(2) {
			outOfService = []string{c.dead}
		}
		check(t, c.box.KillDisk(c.dead))
	}
	time.Sleep(time.Duration(c.IntN(30_000)) * time.Millisecond)

	switch c.IntN(3) {
	case 0:
		c.wantUpdate(outOfService, members)
	case 1:
		c.wantRoles(fleet.RoleGoal{OutOfService: outOfService, MaxDemotions: len(c.ids)})
	default:
		c.goal = c.goal[:min(len(c.goal), 1+c.IntN(3))]
		c.wantRoles(fleet.RoleGoal{OutOfService: outOfService, Remove: true, SkipDecommissioning: true})
	}
	return c
}

func (c *randomCase) wantUpdate(outOfService []string, members int) {
	goal := updateTo(c.t, "0.2.0", c.goal...)
	goal.OutOfService, goal.MaxUnavailable, goal.Canary, goal.Drain = outOfService, 1+c.IntN(3), c.IntN(2), !c.oneIn(4)
	c.mostDown = goal.MaxUnavailable
	c.possible = members >= 3 || !slices.ContainsFunc(c.box.Nodes(), func(n sandbox.Node) bool { return n.Voter && slices.Contains(c.goal, n.ID) })
	c.pursue = func(ctx context.Context, f *fleet.Fleet) error {
		plan, err := f.PlanUpdate(ctx, goal)
		if err == nil && len(plan.Steps) > 0 {
			_, err = f.Update(ctx, goal, patient)
		}
		return err
	}
	c.reached = func(n sandbox.Node, _ bool) bool {
		return slices.Contains(outOfService, n.ID) || strings.HasPrefix(n.Version, "0.2.0") && !slices.Contains(c.box.Cordoned(), n.ID)
	}
}

func (c *randomCase) wantRoles(goal fleet.RoleGoal) {
	goal.Nodes, goal.AllowFewerMembers = map[string]fleet.Assignment{}, true
	wanted := map[string]sandbox.Roles{}
	for _, node := range c.box.Nodes() {
		roles := node.Roles
		if slices.Contains(c.goal, node.ID) {
			if roles = (sandbox.Roles{}); !goal.Remove {
				roles = c.roles(c.oneIn(2))
			}
			wanted[node.ID], goal.Nodes[node.ID] = roles, assignment(roles)
		}
		c.possible = c.possible || roles.KubernetesController
	}
	c.pursue = func(ctx context.Context, f *fleet.Fleet) error {
		plan, err := f.PlanRoles(ctx, goal)
		if err == nil && len(plan.Steps) > 0 {
			err = f.SetRoles(ctx, goal, patient)
		}
		return err
	}
	c.reached = func(n sandbox.Node, listed bool) bool {
		want := wanted[n.ID]
		if slices.Contains(goal.OutOfService, n.ID) {
			want.KubernetesWorker, n.Voter = want.KubernetesWorker && n.Roles.KubernetesWorker, n.Voter || n.Learner
		}
		if goal.Remove {
			return !listed
		}
		stuck := want.KubernetesWorker && n.ID != c.dead && slices.Contains(c.box.Cordoned(), n.ID)
		return n.Roles == want && n.Voter == want.ConsensusMember && !stuck
	}
}

func assignment(roles sandbox.Roles) (a fleet.Assignment) {
	for i, held := range []bool{roles.ConsensusMember, roles.KubernetesController, roles.KubernetesWorker} {
		if held {
			a.Roles = append(a.Roles, entities.Role("").Values()[i])
		}
	}
	return a
}

// runWithFaults runs once, with faults that strike just before or after a write. It returns how many did.
// After a kill it returns at once, and the next run starts beside whatever the cluster is still doing.
func (c *randomCase) runWithFaults() int64 {
	ctx, interrupt := context.WithCancel(c.t.Context())
	defer interrupt()
	process := &process{Sandbox: c.box, killed: make(chan struct{})}
	faults := map[int64]func(){}
	for range 1 + c.IntN(3) {
		faults[1+c.Int64N(10)] = c.fault(interrupt, process)
	}
	var moment, struck atomic.Int64
	strike := func(call sandbox.Call) {
		if !slices.Contains([]string{"UpdateNodeRoles", "DeleteNode", "UpdateNode", "Reboot"}, call.Method) {
			return
		}
		if fault := faults[moment.Add(1)]; fault != nil {
			struck.Add(1)
			fault()
		}
	}
	c.box.SetHooks(sandbox.Hooks{
		Before: func(call sandbox.Call) error { strike(call); return nil },
		After:  func(call sandbox.Call, err error) error { strike(call); return err },
	})
	defer c.box.SetHooks(sandbox.Hooks{})
	outcome := make(chan error, 1)
	c.healing.Go(func() { outcome <- c.pursue(ctx, fleet.Over(process)) })
	select {
	case <-outcome: // Under faults any outcome will do, as long as it harms nothing.
	case <-process.killed:
	}
	return struck.Load()
}

func (c *randomCase) fault(interrupt func(), p *process) func() {
	node, lasts := c.anyNode(), time.Duration(1+c.IntN(40))*time.Second
	method := []string{"UpdateNodeRoles", "DeleteNode", "UpdateNode", "Reboot"}[c.IntN(4)]
	behaviour := []sandbox.Behaviour{sandbox.FailsToInstall, sandbox.FallsBack, sandbox.NeverRestarts}[c.IntN(3)]
	silence := func(id string) {
		if c.box.Silence(id) == nil {
			c.healing.Go(func() { time.Sleep(lasts); _ = c.box.Unsilence(id) })
		}
	}
	faults := []func(){
		func() { _ = c.box.MoveLeader("") },
		func() { silence(c.box.Leader()) },
		func() { silence(node) },
		func() { _ = c.box.DropReplies(method, 2) },
		func() { _ = c.box.SetUpdateBehaviour(node, behaviour) },
		interrupt,
		func() { p.kill.Do(func() { close(p.killed) }); interrupt() },
	}
	return faults[c.IntN(len(faults))]
}

func (c *randomCase) heal() {
	c.healing.Wait()
	for _, id := range c.ids {
		_ = c.box.SetUpdateBehaviour(id, sandbox.Good)
	}
	time.Sleep(time.Minute)
}

func (c *randomCase) judge(err error) {
	t, safety := c.t, c.box.Safety()
	for _, incident := range safety.Incidents {
		if incident.Foreseeable {
			t.Errorf("%s for %s cost the %s", incident.Method, incident.Node, incident.Lost)
		}
	}
	if safety.MostNodesDown > c.mostDown || safety.MostMembersDown > 1 {
		t.Errorf("%d nodes and %d members were down at once, with a limit of %d", safety.MostNodesDown, safety.MostMembersDown, c.mostDown)
	}
	switch {
	case err == nil:
		for _, id := range c.goal {
			if node, listed := c.box.Node(id); !c.reached(node, listed) {
				t.Errorf("the run succeeded, and left %+v", node)
			}
		}
	case len(safety.Incidents) > 0 && c.box.Leader() == "":
		// A machine failed too shortly before a call for anyone to know, and took the cluster with it.
	case c.possible && c.dead == "":
		t.Errorf("nothing stands in the way, yet: %v", err)
	case c.possible && !strings.Contains(err.Error(), c.dead), !strings.Contains(err.Error(), "metropolis-"):
		t.Errorf("the error does not name the node that blocks (dead: %q): %v", c.dead, err)
	}
}

var errKilled = errors.New("the process was killed")

// A process is one run's access to the sandbox. Once killed, it can no longer clean up.
type process struct {
	*sandbox.Sandbox
	kill   sync.Once
	killed chan struct{}
}

func (p *process) alive() bool {
	select {
	case <-p.killed:
		return false
	default:
		return true
	}
}

func (p *process) NodeConn(id string) grpc.ClientConnInterface {
	return mortalConn{p.Sandbox.NodeConn(id), p}
}

func (p *process) LeaderConn() grpc.ClientConnInterface { return mortalConn{p.Sandbox.LeaderConn(), p} }

func (p *process) KubernetesTransport(id string) http.RoundTripper {
	return mortalTransport{p.Sandbox.KubernetesTransport(id), p}
}

type mortalConn struct {
	grpc.ClientConnInterface
	*process
}

func (m mortalConn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if !m.alive() {
		return status.Error(codes.Aborted, errKilled.Error())
	}
	return m.ClientConnInterface.Invoke(ctx, method, request, response, options...)
}

type mortalTransport struct {
	http.RoundTripper
	*process
}

func (m mortalTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !m.alive() {
		return nil, errKilled
	}
	return m.RoundTripper.RoundTrip(request)
}
