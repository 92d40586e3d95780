package cli

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

type logsOptions struct {
	connection entities.MetropolisConnection
	query      metropolis.LogQuery
}

func logsCommand() *cobra.Command {
	var options logsOptions
	cmd := &cobra.Command{
		Use:   "logs NODE",
		Short: "Follow a node's log",
		Long:  "Print the log of a node, given by its id or public key, and follow it. The register ticket is masked.",
		Example: `  metrostate logs metropolis-5f1c0b6e9d2a47c38e0a1b2c3d4e5f60
  metrostate logs "$node" --service root.role --backlog 100 --follow=false`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return options.run(cmd, args[0]) },
	}
	connectionFlags(cmd, &options.connection)
	flags := cmd.Flags()
	flags.StringVar(&options.query.Service, "service", "", "show only the service with this dotted `name`, and those below it")
	flags.IntVar(&options.query.Backlog, "backlog", -1, "start with this `many` past entries; -1 is all")
	flags.BoolVarP(&options.query.Follow, "follow", "f", true, "go on with new entries until interrupted")
	return cmd
}

func connectionFlags(cmd *cobra.Command, connection *entities.MetropolisConnection) {
	flags := cmd.Flags()
	flags.StringSliceVar(&connection.Endpoints, "endpoints", nil, "`addresses` of consensus members (default $"+metropolis.EnvEndpoints+")")
	flags.StringVar(&connection.Proxy, "proxy", "", "SOCKS5 proxy, as `host:port` (default $"+metropolis.EnvProxy+")")
	flags.StringVar(&connection.ConfigDir, "config-dir", "", "metroctl's `folder` (default $"+metropolis.EnvConfigDir+", then metroctl's default)")
	cobra.CheckErr(cmd.MarkFlagDirname("config-dir"))
}

func (o *logsOptions) run(cmd *cobra.Command, name string) error {
	ref, err := entities.ParseNodeRef(name)
	if err != nil {
		return err
	}
	if o.query.Service = strings.TrimSpace(o.query.Service); o.query.Service != "" && slices.Contains(strings.Split(o.query.Service, "."), "") {
		return fmt.Errorf("--service %q must be a dotted name, such as root.role", o.query.Service)
	}
	client, err := metropolis.Connect(cmd.Context(), o.connection, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	nodes, err := client.Nodes(cmd.Context(), fmt.Sprintf("node.id == %q", ref.ID))
	switch {
	case err != nil:
		return err
	case len(nodes) == 0 || ref.Key != "" && ref.Key != nodes[0].Key:
		return fmt.Errorf("%w: %s; see `metrostate status`", metropolis.ErrNodeNotFound, strings.TrimSpace(name))
	case nodes[0].State != entities.NodeUp:
		return fmt.Errorf("node %s is %s, and only a node that is up serves its log", ref.ID, nodes[0].State)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	return client.Logs(cmd.Context(), nodes[0].Node, o.query, func(entries []metropolis.LogEntry) error {
		for _, entry := range entries {
			// Every line has the prefix, so that no text can pass for another service's.
			prefix := entry.Service
			if entry.Severity != "" {
				prefix = fmt.Sprintf("%s %-7s %s %s", entry.Time.Format("2006-01-02T15:04:05.000Z07:00"), entry.Severity, entry.Service, entry.Location)
			}
			prefix = printable(prefix, "")
			for _, line := range entry.Lines {
				_, _ = fmt.Fprintf(out, "%s: %s\n", prefix, printable(strings.TrimSuffix(line, "\r"), "\t")) // Flush reports the error.
			}
		}
		return out.Flush()
	})
}
