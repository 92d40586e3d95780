package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

// selectorSuffix makes the name of the unit that lists a pool's nodes.
const selectorSuffix = "-nodes"

// graph writes one node a line, so that later changes make small diffs.
func (found imported) graph() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	for _, remark := range found.remarks {
		line("# %s", remark)
	}
	line("version: 1\nunits:\n  cluster:\n    type: metropolis.existing-cluster\n    args:\n      endpoints:")
	for _, endpoint := range found.connection.Endpoints {
		line("        - %s", literal(endpoint))
	}
	line("      caFingerprint: %s", found.connection.CAFingerprint)
	if proxy := found.connection.Proxy; proxy != "" {
		line("      proxy: %s", literal(proxy))
	}
	if dir := found.connection.ConfigDir; dir != "" {
		line("      configDir: %s", literal(dir))
	}

	// Each pool comes after those of members, so that a replacement joins before the old member leaves.
	after := "cluster"
	for _, p := range found.pools {
		line("\n  %s:\n    type: metropolis.node-selector\n    args:\n      nodeIds:", p.name+selectorSuffix)
		for _, id := range p.ids {
			line("        - %s", id)
		}
		line("    inputs:\n      cluster: cluster.cluster")

		roles := make([]string, len(p.roles))
		for i, role := range p.roles {
			roles[i] = string(role)
		}
		line("  %s:\n    type: metropolis.node-pool\n    args:\n      roles: [%s]", p.name, strings.Join(roles, ", "))
		if len(p.labels) > 0 {
			line("      labels:")
		}
		for _, key := range slices.Sorted(maps.Keys(p.labels)) {
			line("        %s: %s", literal(key), literal(p.labels[key]))
		}
		line("    inputs:\n      cluster: %s.cluster\n      nodes: [%s.nodes]", after, p.name+selectorSuffix)
		if slices.Contains(p.roles, entities.ConsensusMember) {
			after = p.name
		}
	}
	return text.String()
}

// literal writes a text that no YAML tool takes for a number or a boolean, and the graph not for a reference.
func literal(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }
