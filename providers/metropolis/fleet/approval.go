package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/metrostate-io/metrostate/entities"
)

const (
	// callsInFlight hides the round trip. The leader takes one lock for all node calls, so more would only queue.
	callsInFlight = 32
	// commitGrace is how long a node picked by label has to come up, counted from the last sign of progress.
	// A live machine tries every second.
	commitGrace = 5 * time.Second
)

// An Approval asks for nodes to be approved and brought up.
type Approval struct {
	Claims  map[string]Claim
	Timeout time.Duration
	// Progress, if set, hears a line of status whenever that changes.
	Progress func(status string)
}

// Approve approves each claimed node as soon as it has registered, and waits until all are up with an address.
// It returns the stale entries that it gave up on. At the timeout, the error names each node that is missing.
func (f *Fleet) Approve(ctx context.Context, a Approval) (stale []string, err error) {
	started := time.Now()
	deadline := started.Add(a.Timeout)
	approvedHere := map[string]bool{}
	lastStatus, lastProgress := "", started
	// The first round trusts the shared read: no node changes its key, and approving twice is harmless.
	for read := f.Nodes; ; read = f.reread {
		roundStarted := time.Now()
		nodes, err := read(ctx)
		if err != nil {
			return nil, err
		}
		readTime := time.Since(roundStarted)
		steps, stale, err := PlanApproval(nodes, a.Claims)
		if err != nil {
			return nil, err
		}
		done := len(a.Claims) - len(steps) - len(stale)
		if status := fmt.Sprintf("%d of %d nodes are up", done, len(a.Claims)); status != lastStatus {
			lastStatus, lastProgress = status, time.Now()
			if a.Progress != nil {
				a.Progress(status)
			}
		}

		approved, err := f.approveWaiting(ctx, nodes, steps)
		if err != nil {
			return nil, err
		}
		for _, id := range approved {
			approvedHere[id], lastProgress = true, time.Now()
		}
		late := len(approved) == 0 && time.Now().After(deadline)
		inGrace := time.Since(lastProgress) < commitGrace && slices.ContainsFunc(stale, func(id string) bool { return approvedHere[id] })
		switch {
		case len(steps) == 0 && (late || !inGrace):
			return stale, nil
		case late:
			return nil, approvalTimeout(a.Timeout, steps)
		}
		// A listing holds the leader's lock, which the nodes need in order to come up. So rest at least as long.
		rest := max(readTime, min(time.Second, 10*time.Millisecond+time.Since(lastProgress)/10))
		if err := sleep(ctx, rest); err != nil {
			return nil, fmt.Errorf("interrupted while %s: %w", lastStatus, err)
		}
	}
}

func (f *Fleet) approveWaiting(ctx context.Context, nodes Nodes, steps []ApprovalStep) (approved []string, err error) {
	for _, step := range steps {
		if step.Stage == Unapproved {
			approved = append(approved, step.NodeID)
		}
	}
	err = inFlight(ctx, approved, func(ctx context.Context, id string) error {
		node, _ := nodes.Find(id)
		return f.client.Approve(ctx, node.Node)
	})
	if len(approved) > 0 {
		f.Forget()
	}
	return approved, err
}

func approvalTimeout(timeout time.Duration, steps []ApprovalStep) error {
	lines := []string{fmt.Sprintf("after %v, not every node is up:", timeout)}
	for stage, explanation := range [...]string{
		Unregistered: "not registered (is the id right, and the machine on? A waiting machine takes a new id at each boot)",
		Uncommitted:  "approved but not up (a machine that rebooted while waiting has a new id; see `metrostate status`)",
		Unreported:   "up but with no address reported",
	} {
		var ids []string
		for _, step := range steps {
			if step.Stage == Stage(stage) {
				ids = append(ids, step.NodeID)
			}
		}
		if len(ids) > 0 {
			lines = append(lines, fmt.Sprintf("  %s: %s", explanation, ListIDs(ids)))
		}
	}
	return errors.New(strings.Join(append(lines, "The other nodes stay approved. Run the update again to go on waiting."), "\n"))
}

// PredictApproval makes the fleet show registered nodes as the steps will leave them.
func (f *Fleet) PredictApproval(steps []ApprovalStep, claims map[string]Claim) {
	var predictions []prediction
	for _, step := range steps {
		change := (*Node).join
		if claims[step.NodeID].OutOfService {
			change = func(n *Node) { n.State = entities.NodeStandby }
		}
		predictions = append(predictions, prediction{step.NodeID, change})
	}
	f.predict(predictions)
}
