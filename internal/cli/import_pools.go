package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

const (
	// maxPools keeps a graph quick to deploy and well within its limit of units, even if every node has a label of its own.
	maxPools = 200
	// maxPoolNodes is the most nodes that one unit takes.
	maxPoolNodes = 10_000
	maxPoolName  = 40
)

// imported is a cluster as a graph will declare it.
type imported struct {
	connection entities.MetropolisConnection
	pools      []*pool
	// remarks say what the graph leaves out, and what needs a look.
	remarks []string
}

// A pool is nodes with the same roles and labels.
type pool struct {
	name   string
	roles  []entities.Role
	labels map[string]string
	ids    []string
}

func groupNodes(statuses []metropolis.NodeStatus) (found imported) {
	var up []entities.Node
	var others, silent []string
	for _, status := range statuses {
		if status.State != entities.NodeUp {
			others = append(others, status.ID)
			continue
		}
		if up = append(up, status.Node); status.Health == entities.HeartbeatTimeout {
			silent = append(silent, status.ID)
		}
	}
	keys, left := managedKeys(up)
	found.pools = poolsOf(up, keys)
	for _, remark := range []struct {
		text  string
		names []string
	}{
		{fmt.Sprintf("These labels stay on the nodes but are not in the graph, as they would make more than %d pools", maxPools), left},
		{"These nodes are not up, and are in no pool", others},
		{"These nodes have missed their heartbeats; list any that is down in outOfService", silent},
	} {
		if len(remark.names) > 0 {
			found.remarks = append(found.remarks, remark.text+": "+printable(fleet.ListIDs(remark.names), "")+".")
		}
	}
	return found
}

// managedKeys picks the label keys to group by: as many as maxPools allows, starting with those of the fewest values.
func managedKeys(nodes []entities.Node) (kept, left []string) {
	carriers, values := map[string][]int{}, map[string]map[string]bool{}
	groups, sizes := make([]string, len(nodes)), map[string]int{}
	for i, node := range nodes {
		groups[i] = fmt.Sprint(node.Roles)
		sizes[groups[i]]++
		for key, value := range node.Labels {
			if values[key] == nil {
				values[key] = map[string]bool{}
			}
			carriers[key], values[key][value] = append(carriers[key], i), true
		}
	}
	move := func(i int, group string) {
		if sizes[groups[i]]--; sizes[groups[i]] == 0 {
			delete(sizes, groups[i])
		}
		groups[i] = group
		sizes[group]++
	}
	for _, key := range slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(len(values[a])-len(values[b]), len(carriers[b])-len(carriers[a]), strings.Compare(a, b))
	}) {
		suffix := func(i int) string { return " " + key + "=" + nodes[i].Labels[key] }
		for _, i := range carriers[key] {
			move(i, groups[i]+suffix(i))
		}
		if len(sizes) <= maxPools {
			kept = append(kept, key)
			continue
		}
		left = append(left, key)
		for _, i := range carriers[key] {
			move(i, strings.TrimSuffix(groups[i], suffix(i)))
		}
	}
	slices.Sort(left)
	return kept, left
}

// poolsOf returns the pools with the members first. Nodes keep their order.
func poolsOf(nodes []entities.Node, keys []string) (pools []*pool) {
	open := map[string]*pool{}
	for _, node := range nodes {
		labels := maps.Clone(node.Labels)
		maps.DeleteFunc(labels, func(key, _ string) bool { return !slices.Contains(keys, key) })
		group := fmt.Sprint(node.Roles, labels)
		if open[group] == nil || len(open[group].ids) == maxPoolNodes {
			open[group] = &pool{roles: node.Roles, labels: labels}
			pools = append(pools, open[group])
		}
		open[group].ids = append(open[group].ids, node.ID)
	}
	slices.SortStableFunc(pools, func(a, b *pool) int {
		return cmp.Or(strings.Compare(a.kind(), b.kind()), strings.Compare(fmt.Sprint(a.roles, a.labels), fmt.Sprint(b.roles, b.labels)))
	})
	taken := map[string]bool{}
	for _, p := range pools {
		base := p.baseName()
		p.name = base
		for n := 2; taken[p.name] || taken[p.name+selectorSuffix]; n++ {
			p.name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[p.name], taken[p.name+selectorSuffix] = true, true
	}
	return pools
}

func (p *pool) kind() string {
	switch {
	case slices.Contains(p.roles, entities.KubernetesController):
		return "masters"
	case slices.Contains(p.roles, entities.ConsensusMember):
		return "members"
	case slices.Contains(p.roles, entities.KubernetesWorker):
		return "workers"
	}
	return "spares"
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// baseName is the pool's kind and its labels, such as workers-rack-7.
func (p *pool) baseName() string {
	name := p.kind()
	for _, key := range slices.Sorted(maps.Keys(p.labels)) {
		name += "-" + key[strings.LastIndex(key, "/")+1:] + "-" + p.labels[key]
	}
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.TrimSuffix(name[:min(len(name), maxPoolName)], "-")
}
