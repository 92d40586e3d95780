package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

// A Selector picks the nodes that meet all its conditions. The zero Selector picks every node.
type Selector struct {
	// Refs, unless nil, lists the only nodes to pick.
	Refs   []entities.NodeRef   `json:"refs,omitzero"`
	Labels map[string]string    `json:"labels,omitzero"`
	Roles  []entities.Role      `json:"roles,omitzero"`
	States []entities.NodeState `json:"states,omitzero"`
}

// Select returns the nodes that a selector picks, and the ids that it lists but the cluster does not know.
// A listed key that is not the node's whole key is an error.
func (nodes Nodes) Select(s Selector) (picked Nodes, absent []string, err error) {
	candidates := nodes
	if s.Refs != nil {
		candidates = nil
		for _, ref := range s.Refs {
			node, ok := nodes.Find(ref.ID)
			if !ok {
				absent = append(absent, ref.ID)
				continue
			}
			if err := checkKey(node, ref.Key); err != nil {
				return nil, nil, err
			}
			candidates = append(candidates, *node)
		}
	}
	for _, node := range candidates {
		lacksRole := slices.ContainsFunc(s.Roles, func(role entities.Role) bool { return !node.HasRole(role) })
		if !lacksRole && node.HasLabels(s.Labels) && (s.States == nil || slices.Contains(s.States, node.State)) {
			picked = append(picked, node)
		}
	}
	return picked, absent, nil
}

// CheckKeys refuses each whole key, given by node id, that is not that node's. An empty key passes.
func (nodes Nodes) CheckKeys(keys map[string]string) error {
	var wrong []error
	for _, node := range nodes {
		wrong = append(wrong, checkKey(&node, keys[node.ID]))
	}
	return errors.Join(wrong...)
}

// checkKey compares the whole key, since the cluster compares only the half that is in the id.
func checkKey(node *Node, key string) error {
	if key != "" && key != node.Key {
		return fmt.Errorf("node %s has the key %s, not the listed %s", node.ID, node.Key, key)
	}
	return nil
}

// ListIDs words a list of node ids for a message, and cuts a long one short.
func ListIDs(ids []string) string {
	const most = 20
	if len(ids) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:most], ", "), len(ids)-most)
	}
	return strings.Join(ids, ", ")
}
