// Package cli is the metrostate command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/internal/cli/quietstart"
	"github.com/metrostate-io/metrostate/units"
)

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	cobra.CheckErr(quietstart.End())
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	return execute(ctx, rootCommand())
}

func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // Under nohup, listening for it would undo that.
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "metrostate",
		Short:         "Infrastructure as code for Metropolis clusters",
		Version:       units.Library.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("metrostate {{.Version}}\n")
	root.AddCommand(initCommand(), installCommand(), planCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(editCommand(), validateCommand(), statusCommand(), importCommand(), logsCommand(), schemaCommand(), sandboxCommand())
	return root
}

// An exitStatus ends the program with that status, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// signalled is the status that a shell gives to a program that a signal ended.
func signalled(s syscall.Signal) exitStatus { return exitStatus(128 + s) }

func execute(ctx context.Context, root *cobra.Command) int {
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		report(root, errors.New("interrupted"))
		return int(signalled(syscall.SIGINT))
	}
	report(root, err)
	return 1
}

// report prints an error, which may quote text from a node.
func report(cmd *cobra.Command, err error) {
	cmd.PrintErrln("metrostate:", printable(err.Error(), "\n\t"))
}
