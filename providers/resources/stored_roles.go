package resources

import (
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// StoredRoles is a node's assignment as the state has it: its roles, and perhaps "untrusted", with spaces between.
// The engine's work at each save grows with the number of values, and a struct with a list would be three.
type StoredRoles string

const untrustedWord = "untrusted"

// StoreRoles returns the assignments of some nodes as a pool's inputs hold them.
func StoreRoles(nodes map[string]fleet.Assignment) map[string]StoredRoles {
	stored := make(map[string]StoredRoles, len(nodes))
	for id, assignment := range nodes {
		var words []string
		for _, role := range assignment.Roles {
			words = append(words, string(role))
		}
		if assignment.Untrusted {
			words = append(words, untrustedWord)
		}
		stored[id] = StoredRoles(strings.Join(words, " "))
	}
	return stored
}

// assignmentsOf undoes StoreRoles. Nil, which stands for nodes that a preview cannot tell, stays nil.
func assignmentsOf(stored map[string]StoredRoles) map[string]fleet.Assignment {
	if stored == nil {
		return nil
	}
	nodes := make(map[string]fleet.Assignment, len(stored))
	for id, text := range stored {
		var assignment fleet.Assignment
		for word := range strings.FieldsSeq(string(text)) {
			if word == untrustedWord {
				assignment.Untrusted = true
			} else {
				assignment.Roles = append(assignment.Roles, entities.Role(word))
			}
		}
		nodes[id] = assignment
	}
	return nodes
}
