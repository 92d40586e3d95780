package entities

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Node is a machine that a Metropolis cluster knows.
type Node struct {
	// ID is metropolis- and the first half of the key.
	ID string `json:"id"`
	// Key is the node's Ed25519 public key, in hex.
	Key string `json:"key"`
	// State says how far the node has joined.
	State NodeState `json:"state"`
	// Roles are the roles that the node holds.
	Roles []Role `json:"roles"`
	// Labels are the node's labels. A node chooses its own first labels.
	Labels map[string]string `json:"labels"`
	// Endpoints holds the address that the node reports, once it has reported one.
	Endpoints []L3Endpoint `json:"endpoints"`
	// Version is the OS version that the node reports, or empty.
	Version string `json:"version"`
	// PickedByLabel says that the node is on this wire because of its labels, which it may have chosen itself.
	PickedByLabel bool `json:"pickedByLabel,omitzero"`
}

func (Node) EntityMeta() Meta { return Meta{"metropolis.node", "#009688"} }

// HasRole reports whether the node holds a role.
func (n Node) HasRole(role Role) bool { return slices.Contains(n.Roles, role) }

// HasLabels reports whether the node carries all the given labels.
func (n Node) HasLabels(labels map[string]string) bool {
	for key, want := range labels {
		if have, ok := n.Labels[key]; !ok || have != want {
			return false
		}
	}
	return true
}

// Role is a job that a node does for its cluster.
type Role string

const (
	ConsensusMember      Role = "ConsensusMember"
	KubernetesController Role = "KubernetesController"
	KubernetesWorker     Role = "KubernetesWorker"
)

// Values lists the roles in the order that a node's Roles keep.
func (Role) Values() []Role { return []Role{ConsensusMember, KubernetesController, KubernetesWorker} }

// NodeState says how far a node has joined: waiting for approval (new), approved (standby),
// a member (up), or retired (decommissioned).
type NodeState string

const (
	NodeNew            NodeState = "new"
	NodeStandby        NodeState = "standby"
	NodeUp             NodeState = "up"
	NodeDecommissioned NodeState = "decommissioned"
	// NodeDisowned is the name that older Metropolis releases give to the same state.
	NodeDisowned = NodeDecommissioned
)

// Values lists the states in the order of their numbers on the wire, from 1.
func (NodeState) Values() []NodeState {
	return []NodeState{NodeNew, NodeStandby, NodeUp, NodeDecommissioned}
}

// ParseNodeState reads a state's name in any case. "disowned" is a name of [NodeDecommissioned].
func ParseNodeState(text string) (NodeState, error) {
	state := NodeState(strings.ToLower(strings.TrimSpace(text)))
	if state == "disowned" {
		return NodeDisowned, nil
	}
	if !slices.Contains(state.Values(), state) {
		return "", fmt.Errorf("node state %q must be one of %v, or disowned", text, state.Values())
	}
	return state, nil
}

// Health is what the cluster's leader concludes from a node's heartbeats.
type Health string

const (
	HealthUnknown    Health = "unknown"
	Healthy          Health = "healthy"
	HeartbeatTimeout Health = "heartbeat-timeout"
)

// Values lists the kinds of health in the order of their numbers on the wire, from 1.
func (Health) Values() []Health { return []Health{HealthUnknown, Healthy, HeartbeatTimeout} }

// ClusterState is a node's view of its cluster.
type ClusterState string

const (
	ClusterUnknown   ClusterState = "unknown"
	ClusterForeign   ClusterState = "foreign"
	ClusterTrusted   ClusterState = "trusted"
	ClusterHome      ClusterState = "home"
	ClusterDisowning ClusterState = "disowning"
	ClusterSplit     ClusterState = "split"
)

// Values lists the views in the order of their numbers in Metropolis, from 1.
func (ClusterState) Values() []ClusterState {
	return []ClusterState{ClusterUnknown, ClusterForeign, ClusterTrusted, ClusterHome, ClusterDisowning, ClusterSplit}
}

// ClusterStateOf infers a node's view of its cluster, which no call carries, from the leader's view of the node.
func ClusterStateOf(state NodeState, health Health) ClusterState {
	switch state {
	case NodeNew:
		return ClusterForeign
	case NodeStandby:
		return ClusterTrusted
	case NodeUp:
		if health == HeartbeatTimeout {
			return ClusterSplit
		}
		return ClusterHome
	case NodeDecommissioned:
		return ClusterDisowning
	}
	return ClusterUnknown
}

const (
	nodeIDPrefix = "metropolis-"
	nodeIDBytes  = 16
)

// NodeID returns the id of the node with a public key.
func NodeID(key ed25519.PublicKey) string {
	return nodeIDPrefix + hex.EncodeToString(key[:nodeIDBytes])
}

// NodeRef names a node. Key, in hex, is set only if the node was named by its whole public key.
type NodeRef struct{ ID, Key string }

// ParseNodeRef reads a node id, or a public key in hex or base64.
func ParseNodeRef(text string) (NodeRef, error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		return NodeRef{}, errors.New("is empty; give a node id or a public key, or remove the entry")
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(trimmed), nodeIDPrefix); ok {
		if raw, err := hex.DecodeString(digits); err == nil && len(raw) == nodeIDBytes {
			return NodeRef{ID: nodeIDPrefix + digits}, nil
		}
	}
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if key, err := decode(trimmed); err == nil && len(key) == ed25519.PublicKeySize {
			return NodeRef{ID: NodeID(key), Key: hex.EncodeToString(key)}, nil
		}
	}
	return NodeRef{}, fmt.Errorf("%.80q is neither a node id (%s and 32 hex digits) nor a public key (32 bytes in hex or base64)", text, nodeIDPrefix)
}

// ParseNodeRefs reads a list of ids and keys. The result is sorted by id, and holds each node once.
func ParseNodeRefs(texts []string) ([]NodeRef, error) {
	refs := make([]NodeRef, len(texts))
	for i, text := range texts {
		var err error
		if refs[i], err = ParseNodeRef(text); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(refs, func(a, b NodeRef) int { return strings.Compare(a.ID+a.Key, b.ID+b.Key) })
	distinct := refs[:0]
	for _, ref := range refs {
		last := len(distinct) - 1
		switch {
		case last < 0 || distinct[last].ID != ref.ID:
			distinct = append(distinct, ref)
		case distinct[last].Key == "" || distinct[last].Key == ref.Key:
			distinct[last] = ref
		default:
			return nil, fmt.Errorf("node %s is listed with two different keys", ref.ID)
		}
	}
	return distinct, nil
}
