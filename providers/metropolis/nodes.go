package metropolis

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/versionpb"
)

// NodeStatus is a node together with what changes from moment to moment.
type NodeStatus struct {
	entities.Node
	// Health lags by up to ten seconds, and is unknown just after a change of leader.
	Health       entities.Health       `json:"health"`
	HeartbeatAge HeartbeatAge          `json:"heartbeatAge"`
	ClusterState entities.ClusterState `json:"clusterState"`
	// BootID, in hex, is new at each start of the kernel. It is empty until the node has reported.
	BootID string `json:"bootId"`
}

// HeartbeatAge is the time since the leader last heard a node, or Never.
type HeartbeatAge time.Duration

// Never is the age for a node that this leader has not heard.
const Never HeartbeatAge = math.MaxInt64

// String returns "never", or the age to a tenth of a second.
func (a HeartbeatAge) String() string {
	if a == Never {
		return "never"
	}
	return time.Duration(a).Round(100 * time.Millisecond).String()
}

// MarshalText gives the same text as String.
func (a HeartbeatAge) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// Nodes lists the nodes that match a CEL filter, such as
// `node.state == NODE_STATE_NEW`, sorted by id. An empty filter matches all.
// The list is whole: a stream that breaks is read again from its start.
func (c *Client) Nodes(ctx context.Context, filter string) ([]NodeStatus, error) {
	what := "listing nodes"
	var doubtful []codes.Code
	if filter != "" {
		what += fmt.Sprintf(" with the filter %q", filter)
		doubtful = append(doubtful, codes.Unavailable) // also the answer to an unknown field
	}
	// The leader blocks writes while it sends, so nothing is converted until it has finished.
	var listed []*apipb.Node
	err := c.call(ctx, what, func(ctx context.Context) error {
		listed = nil
		stream, err := c.management.GetNodes(ctx, &apipb.GetNodesRequest{Filter: filter})
		for err == nil {
			var node *apipb.Node
			if node, err = stream.Recv(); err == nil {
				listed = append(listed, node)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}, doubtful...)
	if err != nil {
		return nil, err
	}
	nodes := make([]NodeStatus, len(listed))
	for i, node := range listed {
		if nodes[i], err = nodeStatus(node); err != nil {
			return nil, fmt.Errorf("%s: %w", what, err)
		}
		// A caller that sees a new member here may remove the old ones before the resolver next looks.
		if status := node.GetStatus(); c.channels == nil && node.GetRoles().GetConsensusMember() != nil {
			c.resolver.learnMember(ctx, node.GetId(), curatorAddress(status.GetExternalAddress(), status.GetRunningCurator().GetPort()))
		}
	}
	return nodes, nil
}

func nodeStatus(node *apipb.Node) (NodeStatus, error) {
	if len(node.GetPubkey()) != ed25519.PublicKeySize {
		return NodeStatus{}, fmt.Errorf("node %q has a key of %d bytes", node.GetId(), len(node.GetPubkey()))
	}
	state, known := enumValue(entities.NodeState("").Values(), int(node.GetState()))
	if !known {
		return NodeStatus{}, fmt.Errorf("node %q is in state %s, which this release of metrostate does not know", node.GetId(), node.GetState())
	}
	health, known := enumValue(entities.Health("").Values(), int(node.GetHealth()))
	if !known {
		health = entities.HealthUnknown
	}
	result := NodeStatus{
		Node: entities.Node{
			ID:        entities.NodeID(node.GetPubkey()),
			Key:       hex.EncodeToString(node.GetPubkey()),
			State:     state,
			Roles:     heldRoles(node.GetRoles()),
			Labels:    map[string]string{},
			Endpoints: []entities.L3Endpoint{},
			Version:   versionText(node.GetStatus().GetVersion()),
		},
		Health:       health,
		HeartbeatAge: Never,
		ClusterState: entities.ClusterStateOf(state, health),
		BootID:       hex.EncodeToString(node.GetStatus().GetBootId()),
	}
	if age := node.GetTimeSinceHeartbeat(); age != nil {
		result.HeartbeatAge = HeartbeatAge(age.AsDuration())
	}
	for _, pair := range node.GetLabels().GetPairs() {
		result.Labels[pair.GetKey()] = pair.GetValue()
	}
	// A node reports what it likes. Anything but an IP address counts as none.
	if endpoint, err := entities.ParseL3Endpoint(node.GetStatus().GetExternalAddress()); err == nil && endpoint.Type != entities.Hostname {
		result.Endpoints = append(result.Endpoints, endpoint)
	}
	return result, nil
}

// enumValue maps a number on the wire, where 0 is invalid, to its value.
func enumValue[T any](values []T, number int) (value T, known bool) {
	if number < 1 || number > len(values) {
		return value, false
	}
	return values[number-1], true
}

func heldRoles(roles *commonpb.NodeRoles) []entities.Role {
	held := []entities.Role{}
	if roles.GetConsensusMember() != nil {
		held = append(held, entities.ConsensusMember)
	}
	if roles.GetKubernetesController() != nil {
		held = append(held, entities.KubernetesController)
	}
	if roles.GetKubernetesWorker() != nil {
		held = append(held, entities.KubernetesWorker)
	}
	return held
}

// versionText spells a version as metroctl does.
func versionText(version *versionpb.Version) string {
	if version == nil {
		return ""
	}
	release, git := version.GetRelease(), version.GetGitInformation()
	text := fmt.Sprintf("%d.%d.%d-", release.GetMajor(), release.GetMinor(), release.GetPatch())
	if git == nil {
		return text + "nostamp"
	}
	if commits := git.GetCommitsSinceRelease(); commits > 0 {
		text += fmt.Sprintf("dev%d.", commits)
	}
	text += fmt.Sprintf("g%.8s", git.GetCommitHash())
	if git.GetBuildTreeState() != versionpb.Version_GitInformation_BUILD_TREE_STATE_CLEAN {
		text += ".dirty"
	}
	return text
}
