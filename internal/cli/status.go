package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

type statusOptions struct {
	connection entities.MetropolisConnection
	filter     string
	states     []string
	json       bool
}

func statusCommand() *cobra.Command {
	var options statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a cluster's nodes",
		Example: `  metrostate status --endpoints 10.0.0.2
  metrostate status --state new --json
  metrostate status --filter 'has(node.roles.kubernetes_worker)'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return options.run(cmd) },
	}
	connectionFlags(cmd, &options.connection)
	flags := cmd.Flags()
	flags.StringVar(&options.filter, "filter", "", "show only the nodes that match a CEL `expression`")
	flags.StringSliceVar(&options.states, "state", nil, "show only the nodes in these `states`: new, standby, up, decommissioned (or disowned)")
	flags.BoolVar(&options.json, "json", false, "print a JSON list, with each node's full public key")
	var states []string
	for _, state := range entities.NodeState("").Values() {
		states = append(states, string(state))
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

type nodeRow struct {
	metropolis.NodeStatus
	Leader bool `json:"leader"`
}

func (o *statusOptions) run(cmd *cobra.Command) error {
	wanted := map[entities.NodeState]bool{}
	for _, text := range o.states {
		state, err := entities.ParseNodeState(text)
		if err != nil {
			return err
		}
		wanted[state] = true
	}
	client, err := metropolis.Connect(cmd.Context(), o.connection, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	nodes, err := client.Nodes(cmd.Context(), strings.TrimSpace(o.filter))
	if err != nil {
		return err
	}
	leader, err := client.Leader(cmd.Context())
	if err != nil {
		return err
	}
	rows := []nodeRow{}
	for _, node := range nodes {
		if len(wanted) == 0 || wanted[node.State] {
			rows = append(rows, nodeRow{node, node.ID == leader.ID})
		}
	}
	if o.json {
		return writeJSON(cmd.OutOrStdout(), rows)
	}
	return writeTable(cmd.OutOrStdout(), rows)
}

func writeJSON(w io.Writer, rows []nodeRow) error {
	text, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, printable(string(text), "\n"))
	return err
}

// tableOrder puts waiting nodes last, where a long table leaves them on the screen.
var tableOrder = []entities.NodeState{entities.NodeUp, entities.NodeDecommissioned, entities.NodeStandby, entities.NodeNew}

func writeTable(w io.Writer, rows []nodeRow) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	lines := []string{"ID\tSTATE\tHEALTH\tCLUSTER STATE\tHEARTBEAT\tROLES\tADDRESS\tVERSION\tLABELS"}
	var counts []string
	for _, state := range tableOrder {
		before := len(lines)
		for _, row := range rows {
			if row.State == state {
				lines = append(lines, row.line())
			}
		}
		if count := len(lines) - before; count > 0 && state == entities.NodeNew {
			counts = append(counts, fmt.Sprintf("%d waiting for approval", count))
		} else if count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, state))
		}
	}
	if _, err := fmt.Fprintf(table, "%s\n\nNodes: %s.\n", strings.Join(lines, "\n"), cmp.Or(strings.Join(counts, ", "), "none match")); err != nil {
		return err
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := text.WriteTo(w)
	return err
}

func (r nodeRow) line() string {
	state := string(r.State)
	if r.State == entities.NodeNew {
		state += " (waiting)"
	} else if r.Leader {
		state += " (leader)"
	}
	var roles, labels []string
	for _, role := range r.Roles {
		roles = append(roles, string(role))
	}
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		labels = append(labels, key+"="+r.Labels[key])
	}
	cells := []string{
		r.ID, state, string(r.Health), string(r.ClusterState), r.HeartbeatAge.String(),
		strings.Join(roles, ","), strings.Join(entities.Hosts(r.Endpoints), ","), r.Version, strings.Join(labels, ","),
	}
	for i, cell := range cells {
		cells[i] = cmp.Or(printable(cell, ""), "-")
	}
	return strings.Join(cells, "\t")
}
