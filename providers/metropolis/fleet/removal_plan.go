package fleet

import (
	"github.com/metrostate-io/metrostate/entities"
)

func (p *rolePlanner) deleteNodes(absent []string) {
	var up []string
	for _, node := range p.listed {
		p.add(deleteNode, node.ID, "delete node %s and its Kubernetes Node")
		p.guardVolumes(node.ID, "the deletion destroys")
		if node.State == entities.NodeUp {
			up = append(up, node.ID)
		}
	}
	if absent != nil {
		p.note("not in the cluster, so there is nothing to remove: %s", ListIDs(absent))
	}
	if up == nil {
		return
	}
	p.note("the disk of each deleted node becomes unreadable for good, as the cluster's half of its key is erased: %s", ListIDs(up))
	p.note("a deleted node's certificate is not revoked and can still read the cluster, so wipe the machine")
	if !p.goal.SkipDecommissioning {
		p.refuse("Metropolis cannot decommission a node yet, and the cluster lists these as up: %s. Deleting one makes its disk unreadable, "+
			"and does not revoke its certificate. To accept that, set skipDecommissioning: true", ListIDs(up))
	}
}

// guardVolumes names the volumes on a node that goes, and refuses to strand a bound one without consent.
func (p *rolePlanner) guardVolumes(id, fate string) {
	var names []string
	bound := false
	for _, volume := range p.volumes[id] {
		names, bound = append(names, volume.String()), bound || volume.Claim != ""
	}
	switch {
	case bound && !p.goal.AbandonVolumes:
		p.refuse("node %s has local volumes that %s: %s. Move their data, or set abandonVolumes: true", id, fate, ListIDs(names))
	case names != nil:
		p.note("node %s has local volumes that %s: %s", id, fate, ListIDs(names))
	}
}
