package metropolis

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
)

// The leader reports a failed read of a node's record as InvalidArgument, so
// that code is doubtful for roles, labels and deletion.
const failedRead = codes.InvalidArgument

// Approve lets a waiting node join; it is UP some time later. Approving twice is harmless.
//
// The cluster compares only the first half of the key. So take node from Nodes,
// and check its whole Key against the one you trust.
func (c *Client) Approve(ctx context.Context, node entities.Node) error {
	key, err := hex.DecodeString(node.Key)
	if err != nil || len(key) != ed25519.PublicKeySize || entities.NodeID(key) != node.ID {
		return fmt.Errorf("approving %s: %q is not its public key", node.ID, node.Key)
	}
	return c.call(ctx, "approving "+node.ID, func(ctx context.Context) error {
		_, err := c.management.ApproveNode(ctx, &apipb.ApproveNodeRequest{Pubkey: key})
		return err
	})
}

// SetRoles gives a node the roles that map to true and takes those that map to
// false. Others stay. It does not guard the quorum, drain the node, or wait for
// a new consensus member's promotion.
//
// While etcd refuses a change of membership, the error is Unavailable. A
// controller role that was to go with the membership has then gone already.
func (c *Client) SetRoles(ctx context.Context, id string, roles map[entities.Role]bool) error {
	what := "setting the roles of " + id
	request := &apipb.UpdateNodeRolesRequest{Node: &apipb.UpdateNodeRolesRequest_Id{Id: id}}
	for role, held := range roles {
		switch role {
		case entities.ConsensusMember:
			request.ConsensusMember = &held
		case entities.KubernetesController:
			request.KubernetesController = &held
		case entities.KubernetesWorker:
			request.KubernetesWorker = &held
		default:
			return fmt.Errorf("%s: %q is not one of %v", what, role, role.Values())
		}
	}
	dropsConsensus := request.ConsensusMember != nil && !request.GetConsensusMember()
	if dropsConsensus && request.KubernetesController != nil {
		if request.GetKubernetesController() {
			return fmt.Errorf("%s: a controller must be a consensus member", what)
		}
		// Metropolis takes these two away only in separate calls.
		if err := c.SetRoles(ctx, id, map[entities.Role]bool{entities.KubernetesController: false}); err != nil {
			return err
		}
	}
	doubtful := []codes.Code{failedRead}
	if request.ConsensusMember != nil {
		doubtful = append(doubtful, codes.Unavailable)
	}
	update := func(ctx context.Context) error {
		_, err := c.management.UpdateNodeRoles(ctx, request)
		return err
	}
	err := c.call(ctx, what, update, doubtful...)
	// A leader that removes itself says Unavailable although it succeeded. Read back, and have its successor finish.
	if dropsConsensus && status.Code(err) == codes.Unavailable {
		members, readErr := c.ConsensusStatus(ctx)
		if readErr == nil && !slices.ContainsFunc(members, func(m Member) bool { return m.ID == id }) {
			return c.call(ctx, what, update, failedRead)
		}
	}
	return err
}

// SetLabels sets and removes labels of a node, all or nothing. Other labels stay.
func (c *Client) SetLabels(ctx context.Context, id string, set map[string]string, remove []string) error {
	what := "setting the labels of " + id
	if err := entities.CheckLabels(set); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	request := &apipb.UpdateNodeLabelsRequest{
		Node:   &apipb.UpdateNodeLabelsRequest_Id{Id: id},
		Delete: slices.Compact(slices.Sorted(slices.Values(remove))),
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if slices.Contains(remove, key) {
			return fmt.Errorf("%s: %q is both set and removed", what, key)
		}
		request.Upsert = append(request.Upsert, &apipb.UpdateNodeLabelsRequest_Pair{Key: key, Value: set[key]})
	}
	return c.call(ctx, what, func(ctx context.Context) error {
		_, err := c.management.UpdateNodeLabels(ctx, request)
		return err
	}, failedRead)
}

// DeleteOptions lift the cluster's two safeguards against deleting a node.
type DeleteOptions struct {
	HasRoles          bool // delete it although it holds roles
	NotDecommissioned bool // delete it although it is UP
}

// Delete removes a node for good: its encrypted disk becomes unreadable, and
// its certificate is not revoked. A node that was not there gives ErrNodeNotFound.
func (c *Client) Delete(ctx context.Context, id string, despite DeleteOptions) error {
	request := &apipb.DeleteNodeRequest{Node: &apipb.DeleteNodeRequest_Id{Id: id}}
	if despite.HasRoles {
		request.SafetyBypassHasRoles = &apipb.DeleteNodeRequest_SafetyBypassHasRoles{}
	}
	if despite.NotDecommissioned {
		request.SafetyBypassNotDecommissioned = &apipb.DeleteNodeRequest_SafetyBypassNotDecommissioned{}
	}
	sent := 0
	err := c.call(ctx, "deleting "+id, func(ctx context.Context) error {
		sent++
		_, err := c.management.DeleteNode(ctx, request)
		return err
	}, failedRead)
	if sent > 1 && errors.Is(err, ErrNodeNotFound) {
		return nil // an earlier try worked, and its answer was lost
	}
	return err
}
