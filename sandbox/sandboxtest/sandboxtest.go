// Package sandboxtest runs Pulumi programs and graphs against a sandbox, in Go tests.
//
// It needs the Pulumi CLI on PATH and the plugins that `metrostate install` registers. Each stack has a state and
// a Pulumi home of its own, so the user's stacks and login are left alone.
package sandboxtest

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/sandbox"
)

// A Sandbox is a sandbox that ends with its test.
type Sandbox struct {
	*sandbox.Sandbox
	t testing.TB
}

// Start starts a sandbox, and sets its variables until the test ends. So the test cannot be parallel.
func Start(t testing.TB, options sandbox.Options) *Sandbox {
	t.Helper()
	box, err := sandbox.Start(t.Context(), options)
	s := &Sandbox{box, t}
	s.must(err)
	t.Cleanup(func() { s.must(box.Close()) })
	for _, pair := range box.Env() {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
	return s
}

// Program makes an empty stack for a Go program, which runs in the test's process.
func (s *Sandbox) Program(program pulumi.RunFunc) auto.Stack {
	s.t.Helper()
	stack, err := auto.NewStackInlineSource(s.t.Context(), "test", "project", program, append(s.isolated(), auto.WorkDir(s.t.TempDir()))...)
	s.must(err)
	return stack
}

// Project makes an empty stack, with no configuration, for the Pulumi project in a folder.
func (s *Sandbox) Project(dir string) auto.Stack {
	s.t.Helper()
	// Pulumi keeps a stack's settings in the project. A new name picks up none of a real stack's.
	name := "test-" + strings.ToLower(rand.Text()[:8])
	stack, err := auto.NewStackLocalSource(s.t.Context(), name, dir, s.isolated()...)
	s.must(err)
	project, err := stack.Workspace().ProjectSettings(s.t.Context())
	s.must(err)
	s.t.Cleanup(func() { s.must(os.RemoveAll(filepath.Join(dir, project.StackConfigDir, "Pulumi."+name+".yaml"))) })
	return stack
}

func (s *Sandbox) isolated() []auto.LocalWorkspaceOption {
	s.t.Helper()
	plugins, err := workspace.GetPluginDir()
	s.must(err)
	home := s.t.TempDir()
	s.must(os.Symlink(plugins, filepath.Join(home, workspace.PluginDir)))
	return []auto.LocalWorkspaceOption{auto.PulumiHome(home), auto.EnvVars(map[string]string{
		"PULUMI_BACKEND_URL":       "file://" + filepath.ToSlash(s.t.TempDir()),
		"PULUMI_CONFIG_PASSPHRASE": "test",
		"PULUMI_SKIP_UPDATE_CHECK": "true",
	})}
}

func (s *Sandbox) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
