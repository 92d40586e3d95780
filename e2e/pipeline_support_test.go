package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
)

// pathWithPulumi is a PATH on which the given folders come first, and then the Pulumi CLI.
func pathWithPulumi(t *testing.T, first ...string) string {
	pulumi := filepath.Dir(testenv.Program(t, "pulumi", "run `make tools`"))
	return "PATH=" + strings.Join(append(first, pulumi, os.Getenv("PATH")), string(filepath.ListSeparator))
}

// runExpecting runs a command that must end with a status and print each of the texts, and returns its standard output.
func runExpecting(t *testing.T, command *exec.Cmd, status int, texts ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	all := stdout.String() + stderr.String()
	if command.ProcessState.ExitCode() != status {
		t.Fatalf("%v: want status %d, got %v\n%s", command.Args, status, err, all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("%v printed no %q:\n%s", command.Args, text, all)
		}
	}
	return stdout.String()
}

// planCommand is `metrostate plan --detailed-exitcode` in a stack's project.
func planCommand(t *testing.T, s *stacktest.Stack, args ...string) *exec.Cmd {
	command := s.Command(filepath.Join(stacktest.Bin(t), "metrostate"), append([]string{"plan", "--detailed-exitcode"}, args...)...)
	command.Env = append(command.Environ(), pathWithPulumi(t))
	return command
}

// readTree returns the text of each file under a folder.
func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = readTextFile(t, path)
		}
		return err
	}))
	return files
}

func readTextFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}
