package cli

import (
	"fmt"
	"io"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/editor"
)

func editCommand() *cobra.Command {
	var port uint16
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "edit [DIR]",
		Short: "Open a project's graph in the browser",
		Long: `Open the graph of the Pulumi project in DIR, by default the current one, in the browser.

The editor listens on loopback, and only the link that it prints gives access to it.`,
		Example: `  metrostate edit
  metrostate sandbox --dir .sandbox -- metrostate edit
  metrostate edit --port 7777 --no-browser`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			app, err := editor.App()
			if err != nil {
				return err
			}
			server, err := editor.Listen(folderOf(args), int(port))
			if err != nil {
				return err
			}
			cmd.PrintErrln("The editor is running. Ctrl-C stops it.")
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), server.URL()); err != nil {
				return err
			}
			if !noBrowser {
				browser.Stdout, browser.Stderr = io.Discard, io.Discard
				go func() {
					if browser.OpenURL(server.LaunchURL()) != nil {
						cmd.PrintErrln("No browser could be started. Open that link in one.")
					}
				}()
			}
			return server.Serve(cmd.Context(), app)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the `port` on 127.0.0.1 (default: any free one)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}
