package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/cli"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/units"
)

const asProgram = "METROSTATE_TEST_AS_PROGRAM"

// The test binary doubles as the program, so that statuses and signals are real. A command that leaks a
// goroutine exits with a status that no test expects.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		status := cli.Main()
		if err := testenv.Leaks(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 99
		}
		os.Exit(status)
	}
	testenv.CheckLeaks(m)
}

// program prepares a run that knows of no cluster but the one in env.
func program(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.WaitDelay = time.Minute
	cmd.Env = append([]string{asProgram + "=1", "METROSTATE=" + self, "PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}, env...)
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func metrostate(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := program(t, env, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (o outcome) success(t *testing.T) string {
	t.Helper()
	if o.status != 0 {
		t.Fatalf("the command failed: %+v", o)
	}
	return o.stdout
}

func TestInformation(t *testing.T) {
	for command, want := range map[string]string{
		"--version":                   "metrostate " + units.Library.Version + "\n",
		"completion bash":             "__start_metrostate",
		"__complete schema k8s":       "\nk8s.cluster\n",
		"__complete status --state u": "\nup\n",
	} {
		if got := metrostate(t, nil, strings.Fields(command)...).success(t); !strings.Contains(got, want) {
			t.Errorf("%s printed no %q:\n%s", command, want, got)
		}
	}
}

func TestMistakesGetPlainErrors(t *testing.T) {
	for command, want := range map[string]string{
		"staus":                   "status",
		"status --jsn":            "unknown flag: --jsn; see `metrostate status --help`",
		"status":                  "METROPOLIS_ENDPOINTS",
		"status --state waiting":  "must be one of",
		"schema k8s.clustr":       `did you mean "k8s.cluster"?`,
		"schema ../catalogue":     "there is no schema",
		"schema --entity":         "needs an id",
		"schema --entity graph":   "there is no schema",
		"sandbox --controllers 0": "at least 1",
		"sandbox --pending -1":    "negative",
	} {
		got := metrostate(t, nil, strings.Fields(command)...)
		if got.status != 1 || got.stdout != "" || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, "Usage:") {
			t.Errorf("%s: want status 1 and only an error with %q, got %+v", command, want, got)
		}
	}
}

func TestSchemaCommand(t *testing.T) {
	approval, _ := units.Library.Unit("metropolis.node-approval")
	endpoint, _ := units.Library.Unit("network.l3-endpoint")
	for command, want := range map[string]string{
		"schema":                              "metrostate graph",
		"schema Graph":                        "metrostate graph",
		"schema catalogue":                    "metrostate",
		"schema metropolis.node-approval":     approval.Spec().Title,
		"schema metropolis.node":              "metropolis.node",
		"schema network.l3-endpoint":          endpoint.Spec().Title,
		"schema --entity network.l3-endpoint": "network.l3-endpoint",
	} {
		var got struct{ Title, Name string }
		err := json.Unmarshal([]byte(metrostate(t, nil, strings.Fields(command)...).success(t)), &got)
		if err != nil || got.Title+got.Name != want {
			t.Errorf("%s printed %+v, want %q: %v", command, got, want, err)
		}
	}
}

func TestStartLeavesTheTerminalAlone(t *testing.T) {
	trace := metrostate(t, []string{"GODEBUG=inittrace=1"}, "--version").stderr
	if ours, theirs := strings.Index(trace, "/quietstart "), strings.Index(trace, "/bubbletea "); ours < 0 || theirs < ours {
		t.Errorf("quietstart must be initialised before Bubble Tea, or deleted along with it:\n%s", trace)
	}
}
