package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/libraries"
	"github.com/metrostate-io/metrostate/units"
)

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate [FILE or DIR]",
		Short: "Check a graph file, offline",
		Long: "Check a graph file, by default that of the project in the current directory, and list every problem.\n" +
			"References are not resolved: Pulumi checks their values before it deploys anything.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := "."
			if len(args) > 0 {
				path = args[0]
			}
			path = graphPath(path)
			project, err := libraries.Open("", path)
			defer project.Close() //nolint:staticcheck // A project is open even beside an error.
			if err != nil {
				// Each problem starts a line, where editors look for a position.
				return fmt.Errorf("the graph is not valid\n%w", err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid\n", path)
			return err
		},
	}
}

// graphPath returns the graph file that Pulumi would run in a directory, and any other path as it is.
func graphPath(path string) string {
	if project, err := workspace.LoadProject(filepath.Join(path, "Pulumi.yaml")); err == nil && project.Runtime.Name() == units.Library.Name {
		path = filepath.Join(path, project.Main)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, graph.FileName)
	}
	return path
}
