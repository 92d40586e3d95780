package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/libraries"
	"github.com/metrostate-io/metrostate/graph/plan"
	"github.com/metrostate-io/metrostate/units"
)

// hasChanges is the status of --detailed-exitcode for changes or drift.
const hasChanges exitStatus = 2

// A planDocument is what each format renders.
type planDocument struct {
	plan.Report
	// Stack is empty if Pulumi chose it.
	Stack   string `json:"stack,omitzero"`
	Diagram string `json:"diagram,omitzero"`
}

var planFormats = map[string]func(planDocument) (string, error){
	"text":     func(d planDocument) (string, error) { return planText(d), nil },
	"markdown": func(d planDocument) (string, error) { return planMarkdown(d), nil },
	"json": func(d planDocument) (string, error) {
		text, err := json.MarshalIndent(d, "", "  ")
		return printable(string(text), "\n") + "\n", err
	},
}

type planOptions struct {
	stack, format     string
	refresh, detailed bool
}

func planCommand() *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan [DIR]",
		Short: "Preview a stack, and report by unit",
		Long: `Preview a stack of the Pulumi project in DIR, by default the current one, and report by unit what would change,
what has drifted and what would be disrupted. It changes neither the cluster nor the state.`,
		Example: `  metrostate plan
  metrostate plan --stack production --format markdown > comment.md
  metrostate plan --detailed-exitcode`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolder,
		RunE:              func(cmd *cobra.Command, args []string) error { return options.run(cmd, folderOf(args)) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.stack, "stack", "s", "", "the stack's `name` (default $PULUMI_STACK, then the selected one)")
	flags.StringVar(&options.format, "format", "text", "`format`: text, markdown or json")
	flags.BoolVar(&options.refresh, "refresh", true, "first compare the last update with what is there, to tell drift from changes")
	flags.BoolVar(&options.detailed, "detailed-exitcode", false, "exit with 0 for no change, 2 for changes or drift, and 1 for an error")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(slices.Sorted(maps.Keys(planFormats)), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func folderOf(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}

func (o *planOptions) run(cmd *cobra.Command, dir string) error {
	format := strings.ToLower(strings.TrimSpace(o.format))
	render, ok := planFormats[format]
	if !ok {
		return fmt.Errorf("--format must be text, markdown or json, not %q", o.format)
	}
	if o.stack = strings.TrimSpace(o.stack); !cmd.Flags().Changed("stack") {
		o.stack = strings.TrimSpace(os.Getenv("PULUMI_STACK"))
	} else if o.stack == "" {
		return errors.New("--stack is empty")
	}
	document := o.document(cmd.Context(), dir)
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	text, err := render(document)
	if err == nil {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	}
	switch {
	case err != nil:
		return err
	case document.Result == plan.Failure && format == "text":
		return errors.New("the plan failed")
	case document.Result == plan.Failure: // The report is probably going to a file.
		return fmt.Errorf("the plan failed\n%s", strings.Join(document.AllErrors(), "\n"))
	case document.Result == plan.Changes && o.detailed:
		return hasChanges
	}
	return nil
}

// document gives a report for a failure too, so that a pipeline always has something to post.
func (o *planOptions) document(ctx context.Context, dir string) planDocument {
	d := planDocument{Stack: o.stack}
	path, err := projectGraph(dir)
	if err != nil {
		d.Report = plan.Report{Version: plan.FormatVersion, Result: plan.Failure, Units: []plan.Unit{}, Messages: plan.Messages{Errors: []string{err.Error()}}}
		return d
	}
	known, g := units.Library.Units, (*graph.Graph)(nil)
	if path != "" {
		project, _ := libraries.Open("", path) // The preview reports its problems.
		defer project.Close()
		known, g = project.Units, project.Graph
	}
	preview := func(refresh bool) (report plan.Report, refreshFailed bool) {
		collector := plan.NewCollector(plan.Specs(known, g)...)
		report = collector.Run(o.preview(ctx, dir, refresh))
		return report, collector.RefreshFailed()
	}
	var refreshFailed bool
	d.Report, refreshFailed = preview(o.refresh)
	// A refresh uses the addresses and credentials of the last update, which the change under review may be correcting.
	// If nothing changes, the failure stands: a check for drift must not pass without having looked.
	if refreshFailed {
		if second, _ := preview(false); second.Result == plan.Changes {
			second.Warnings = append(second.Warnings, "drift was not checked, as a refresh with the settings of the last update fails:\n"+strings.Join(d.AllErrors(), "\n"))
			d.Report = second
		}
	}
	if g != nil && d.Result != plan.Failure {
		d.Diagram = planDiagram(g.File, d.Units)
	}
	return d
}

func (o *planOptions) preview(ctx context.Context, dir string, refresh bool) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "pulumi", "preview", fmt.Sprintf("--refresh=%t", refresh))
	if o.stack != "" {
		cmd.Args = append(cmd.Args, "--stack="+o.stack)
	}
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "PULUMI_SKIP_UPDATE_CHECK=true")
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	return cmd
}

// projectGraph finds the graph file of the project that holds dir. A project in another language has none.
func projectGraph(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	path, err := workspace.DetectProjectPathFrom(dir)
	if err != nil {
		return "", fmt.Errorf("%w; `metrostate init` makes a project", err)
	}
	project, err := workspace.LoadProject(path)
	if err != nil || project.Runtime.Name() != units.Library.Name {
		return "", err
	}
	return graphPath(filepath.Join(filepath.Dir(path), project.Main)), nil
}
