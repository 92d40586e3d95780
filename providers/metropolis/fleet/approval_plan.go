package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
)

// A Claim says how a node came to be among those to approve.
type Claim struct {
	// Key is the node's whole public key in hex, if it was listed by that.
	Key string `json:"key,omitzero"`
	// ByLabel says that the node was picked by its labels. It may be the entry of a machine that has rebooted since
	// and registered anew, which never comes up.
	ByLabel bool `json:"byLabel,omitzero"`
	// OutOfService says that the node is known to be down, and is not waited for.
	OutOfService bool `json:"outOfService,omitzero"`
}

// A Stage is what stands between a node and being up with an address.
type Stage int

const (
	Unregistered Stage = iota
	Unapproved
	Uncommitted
	Unreported
)

// An ApprovalStep is a node that approval still has work to do for.
type ApprovalStep struct {
	NodeID string
	Stage  Stage
}

func (s ApprovalStep) String() string {
	return fmt.Sprintf([...]string{
		Unregistered: "wait for node %s to register, and approve it",
		Unapproved:   "approve node %s",
		Uncommitted:  "wait for node %s, which is approved, to come up",
		Unreported:   "wait for node %s to report its address",
	}[s.Stage], s.NodeID)
}

// PlanApproval returns, sorted by id, the steps that bring the claimed nodes up. It also returns the stale ones:
// nodes picked by label that are approved and not up, which are not worth a step.
func PlanApproval(nodes Nodes, claims map[string]Claim) (steps []ApprovalStep, stale []string, err error) {
	var refusals []error
	for _, id := range slices.Sorted(maps.Keys(claims)) {
		claim := claims[id]
		node, registered := nodes.Find(id)
		if !registered {
			if !claim.ByLabel && !claim.OutOfService {
				steps = append(steps, ApprovalStep{id, Unregistered})
			}
			continue
		}
		refusals = append(refusals, checkKey(node, claim.Key))
		switch {
		case node.State == entities.NodeNew:
			steps = append(steps, ApprovalStep{id, Unapproved})
		case node.State == entities.NodeDecommissioned:
			refusals = append(refusals, fmt.Errorf("node %s is decommissioned, and cannot be approved again", id))
		case claim.OutOfService || node.Joining:
		case node.State == entities.NodeStandby && claim.ByLabel:
			stale = append(stale, id)
		case node.State == entities.NodeStandby:
			steps = append(steps, ApprovalStep{id, Uncommitted})
		case len(node.Endpoints) == 0:
			steps = append(steps, ApprovalStep{id, Unreported})
		}
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, nil, err
	}
	return steps, stale, nil
}
