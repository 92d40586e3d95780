// Package stacktest drives Pulumi stacks in tests and benchmarks, through the real CLI and the real plugins.
package stacktest

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

// A Stack is the stack "test" of a graph project, with a Pulumi home and a file backend of its own.
type Stack struct {
	// Dir is the project's folder, Home its PULUMI_HOME, and Backend the folder of its state.
	Dir, Home, Backend string

	t      testing.TB
	pulumi string
	env    []string
}

// Sandbox starts a sandbox that ends with the test.
func Sandbox(t testing.TB, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	if options.Kubernetes {
		options.BinDir = testenv.KubeBinDir(t)
	}
	box, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

// New makes a stack whose commands see the given KEY=value variables, and nothing else of the environment but PATH.
func New(t testing.TB, env ...string) *Stack {
	t.Helper()
	root := t.TempDir()
	s := &Stack{
		Dir: filepath.Join(root, "project"), Home: filepath.Join(root, "pulumi"), Backend: filepath.Join(root, "state"),
		t: t, pulumi: testenv.Program(t, "pulumi", "run `make tools`"),
	}
	s.must(os.Mkdir(s.Backend, 0o755))
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + root, "PULUMI_HOME=" + s.Home,
		"PULUMI_BACKEND_URL=file://" + filepath.ToSlash(s.Backend), "PULUMI_CONFIG_PASSPHRASE=test", "NO_COLOR=1",
		"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true", "PULUMI_DISABLE_REGISTRY_RESOLVE=true",
		"PULUMI_IGNORE_AMBIENT_PLUGINS=true",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", // Pulumi would only print a plugin's race.
	}
	s.Setenv(env...)
	s.installOwnPlugins()
	s.Write("Pulumi.yaml", "name: project\nruntime: metrostate\n")
	s.Run("stack", "init", "test")
	return s
}

func (s *Stack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Setenv sets KEY=value variables for the commands that follow.
func (s *Stack) Setenv(env ...string) { s.env = append(s.env, env...) }

// Write writes a file of the project.
func (s *Stack) Write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

// Graph writes graph.yaml, after replacing in it each old text by its new one. Each old text must be there.
func (s *Stack) Graph(text string, oldNew ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(text, pair[0]) {
			s.t.Fatalf("the graph has no %q", pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	s.Write("graph.yaml", text)
}

// Example returns the graph of a project under examples/.
func Example(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", name, "graph.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Command returns a program, not yet started, in the project's folder and environment. It is killed after five minutes.
func (s *Stack) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	s.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.WaitDelay = s.Dir, s.env, 5*time.Second
	return command
}

// Pulumi returns a command of the Pulumi CLI, not yet started. Those that would ask for a yes are given one.
func (s *Stack) Pulumi(args ...string) *exec.Cmd {
	if slices.Contains([]string{"up", "refresh", "destroy"}, args[0]) {
		args = append(slices.Clip(args), "--yes")
	}
	return s.Command(s.pulumi, append([]string{"--non-interactive"}, args...)...)
}

// Run runs the Pulumi CLI, which must succeed, and returns all that it printed.
func (s *Stack) Run(args ...string) Output {
	s.t.Helper()
	output, err := s.Pulumi(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("pulumi %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return Output{s.t, string(output)}
}

// Fail runs the Pulumi CLI, which must exit with an error of its own, and returns all that it printed.
func (s *Stack) Fail(args ...string) Output {
	s.t.Helper()
	output, err := s.Pulumi(args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || !exit.Exited() {
		s.t.Fatalf("pulumi %s should have failed, and ended with %v\n%s", strings.Join(args, " "), err, output)
	}
	return Output{s.t, string(output)}
}

// Up runs `pulumi up` without its preview, and without printing the outputs.
func (s *Stack) Up() Output {
	s.t.Helper()
	return s.Run("up", "--skip-preview", "--suppress-outputs")
}

// ExpectClean fails unless a preview after a refresh proposes nothing.
func (s *Stack) ExpectClean() {
	s.t.Helper()
	s.Run("preview", "--refresh", "--expect-no-changes")
}

// JSON runs the Pulumi CLI and decodes what it prints.
func JSON[T any](s *Stack, args ...string) (value T) {
	s.t.Helper()
	output, err := s.Pulumi(args...).Output()
	if err == nil {
		err = json.Unmarshal(output, &value)
	}
	if err != nil {
		s.t.Fatalf("pulumi %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return value
}

// StackOutput returns one output of the stack, with its secrets shown.
func StackOutput[T any](s *Stack, name string) T {
	s.t.Helper()
	return JSON[T](s, "stack", "output", name, "--json", "--show-secrets")
}

// URNs lists the resources in the state.
func (s *Stack) URNs() (urns []string) {
	s.t.Helper()
	type export struct {
		Deployment struct{ Resources []struct{ URN string } }
	}
	for _, resource := range JSON[export](s, "stack", "export").Deployment.Resources {
		urns = append(urns, resource.URN)
	}
	slices.Sort(urns)
	return urns
}

// Inline returns the same stack with a Go program in place of the graph. The program runs in the test's process,
// under the real CLI and engine.
func (s *Stack) Inline(program pulumi.RunFunc) auto.Stack {
	s.t.Helper()
	env := map[string]string{}
	for _, pair := range s.env {
		key, value, _ := strings.Cut(pair, "=")
		env[key] = value
	}
	cli, err := auto.NewPulumiCommand(&auto.PulumiCommandOptions{Root: filepath.Dir(filepath.Dir(s.pulumi))})
	s.must(err)
	stack, err := auto.SelectStackInlineSource(s.t.Context(), "test", "project", program, auto.WorkDir(s.Dir), auto.EnvVars(env), auto.Pulumi(cli))
	s.must(err)
	return stack
}
