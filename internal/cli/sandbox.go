package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/sandbox"
)

func sandboxCommand() *cobra.Command {
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:   "sandbox [flags] [-- COMMAND...]",
		Short: "Run a simulated Metropolis cluster and a DNS server",
		Long: `Run a simulated Metropolis cluster and a DNS server on loopback.

With a command, run it with the METROPOLIS_* and SANDBOX_* variables set, and exit with its status.
Without one, print those variables as export lines, and serve until interrupted.`,
		Example: `  metrostate sandbox -- metrostate status
  metrostate sandbox --dir .sandbox --pending 10 -- pulumi up`,
		RunE: func(cmd *cobra.Command, command []string) error { return runSandbox(cmd, options, command) },
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&options.Dir, "dir", "", "keep the cluster in this `folder` between starts (default: a temporary one)")
	flags.IntVar(&options.Controllers, "controllers", 3, "`number` of consensus members, which are also Kubernetes controllers")
	flags.IntVar(&options.Workers, "workers", 2, "`number` of Kubernetes workers")
	flags.IntVar(&options.Pending, "pending", 3, "`number` of nodes that wait for approval")
	flags.BoolVar(&options.Kubernetes, "kubernetes", false, "run a real kube-apiserver and etcd, found on PATH")
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
	return cmd
}

func runSandbox(cmd *cobra.Command, options sandbox.Options, command []string) (err error) {
	if options.Controllers < 1 {
		return errors.New("--controllers must be at least 1")
	}
	s, err := sandbox.Start(cmd.Context(), options)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := s.Close(); err == nil {
			err = closeErr
		} else if closeErr != nil {
			report(cmd, closeErr)
		}
	}()
	if changed := cmd.Flags().Changed; s.Resumed() && (changed("controllers") || changed("workers") || changed("pending")) {
		cmd.PrintErrf("Resumed the cluster in %s. --controllers, --workers and --pending apply only to a new one.\n", options.Dir)
	}
	if len(command) > 0 {
		return runInside(cmd, s.Env(), command)
	}
	if _, err := io.WriteString(cmd.OutOrStdout(), exports(s.Env())); err != nil {
		return err
	}
	cmd.PrintErrln("The sandbox is running. Paste those lines into another shell to use it; Ctrl-C stops it.")
	<-cmd.Context().Done()
	return nil
}

// exports writes KEY=value pairs as commands for a POSIX shell.
func exports(env []string) string {
	var lines strings.Builder
	for _, pair := range env {
		key, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&lines, "export %s='%s'\n", key, strings.ReplaceAll(value, "'", `'\''`))
	}
	return lines.String()
}

// runInside runs a command to its end. Signals go to the command, and the sandbox serves on while that cleans up.
func runInside(cmd *cobra.Command, env, command []string) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(stopSignals(), syscall.SIGQUIT)...)
	defer signal.Stop(signals)
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	child := exec.Command(command[0], command[1:]...)
	child.Env = append(os.Environ(), env...)
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if err := child.Start(); err != nil {
		return failedStart(cmd, err)
	}
	done := make(chan error, 1)
	go func() { done <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			// A terminal has sent these to the command already, and pulumi takes a second interrupt as "stop at once".
			if fromKeyboard := (s == os.Interrupt || s == syscall.SIGQUIT) && inForeground(); !fromKeyboard {
				_ = child.Process.Signal(s) // It fails only when the command has just ended.
			}
		case err := <-done:
			return statusOf(err)
		}
	}
}

// failedStart gives the statuses that a shell would.
func failedStart(cmd *cobra.Command, err error) error {
	const notExecutable, notFound exitStatus = 126, 127
	report(cmd, fmt.Errorf("starting the command: %w", err))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return notFound
	}
	return notExecutable
}

func statusOf(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalled(status.Signal())
	}
	return exitStatus(exit.ExitCode())
}
