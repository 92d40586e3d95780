package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
)

func importCommand() *cobra.Command {
	var connection entities.MetropolisConnection
	var output string
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Write the graph of a live cluster",
		Long:  "Write a graph that declares a cluster's nodes with the roles and labels that they have. Deploying it changes nothing.",
		Example: `  metrostate import --endpoints 10.0.0.2 --output graph.yaml
  metrostate import | diff graph.yaml -`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			toFile := output != "" && output != "-"
			if _, err := os.Lstat(output); toFile && err == nil {
				return fmt.Errorf("%s already exists; move it away, or name another file", output)
			}
			found, err := survey(cmd.Context(), connection)
			if err != nil {
				return err
			}
			if toFile {
				err = writeNewFile(output, found.graph())
			} else {
				_, err = fmt.Fprint(cmd.OutOrStdout(), found.graph())
			}
			if err != nil {
				return err
			}
			for _, remark := range found.remarks {
				cmd.PrintErrln(remark)
			}
			return nil
		},
	}
	connectionFlags(cmd, &connection)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this new `file` (default standard output)")
	return cmd
}

// survey reads a cluster. The proxy and the folder go into the graph only if they were given as flags:
// those from the environment differ from one machine to the next, and the unit reads the same variables.
func survey(ctx context.Context, connection entities.MetropolisConnection) (found imported, err error) {
	client, err := metropolis.Connect(ctx, connection, nil)
	if err != nil {
		return found, err
	}
	defer client.Close()
	statuses, err := client.Nodes(ctx, "")
	if err != nil {
		return found, err
	}
	leader, err := client.Leader(ctx)
	if err != nil {
		return found, err
	}
	found = groupNodes(statuses)
	found.connection = entities.MetropolisConnection{
		Endpoints:     memberEndpoints(statuses, leader),
		Proxy:         strings.TrimSpace(connection.Proxy),
		ConfigDir:     strings.TrimSpace(connection.ConfigDir),
		CAFingerprint: client.Credentials().CAFingerprint(),
	}
	found.connection.ConfigDir, err = fromAnyFolder(found.connection.ConfigDir)
	return found, err
}

// memberEndpoints lists every member's address, and the one that led to the leader, since what members report
// may not be reachable from here.
func memberEndpoints(statuses []metropolis.NodeStatus, leader metropolis.Leader) []string {
	nodes := make([]entities.Node, len(statuses))
	for i, status := range statuses {
		nodes[i] = status.Node
	}
	reached := leader.Address
	if host, _, err := net.SplitHostPort(reached); err == nil && allocs.PortCuratorService.On(host) == reached {
		reached = host
	}
	endpoints := slices.AppendSeq([]string{reached}, maps.Values(metropolis.MemberAddresses(nodes)))
	slices.Sort(endpoints)
	return slices.Compact(endpoints)
}

// writeNewFile never replaces a file, and leaves no part of one behind.
func writeNewFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
