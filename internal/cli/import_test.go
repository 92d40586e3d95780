package cli_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/sandbox"
)

func TestImportWritesANewFileOnly(t *testing.T) {
	s := startSandbox(t)
	got := metrostate(t, s.Env(), "import", "--endpoints", s.Endpoints()[1])
	want := []string{fmt.Sprintf("caFingerprint: sha256:%x\n", sha256.Sum256(s.CA().Raw)), "\n  masters:\n", "\n  spares-disk-ssd-rack-7:\n", `"rack": "7"`}
	for _, endpoint := range s.Endpoints() {
		want = append(want, "- "+strconv.Quote(endpoint)+"\n")
	}
	want = append(want, "cluster: masters.cluster\n      nodes: [spares-disk-ssd-rack-7-nodes.nodes]")
	for _, text := range want {
		if strings.Count(got.success(t), text) != 1 {
			t.Errorf("want %q once in:\n%s", text, got.stdout)
		}
	}
	if waiting := s.PendingNodes()[0]; !strings.Contains(got.stderr, waiting) || strings.Contains(got.stdout, "- "+waiting) {
		t.Errorf("a waiting node should be named, and in no pool: %+v", got)
	}
	if strings.Contains(got.stdout, "proxy") || strings.Contains(got.stdout, "configDir") {
		t.Errorf("the graph holds settings from the environment:\n%s", got.stdout)
	}

	path := filepath.Join(t.TempDir(), "graph.yaml")
	if failed := metrostate(t, nil, "import", "-o", path); failed.status != 1 {
		t.Errorf("with no cluster: %+v", failed)
	}
	metrostate(t, s.Env(), "import", "-o", path).success(t)
	if err := s.SetLabel(s.Workers()[0], "new", "label"); err != nil {
		t.Fatal(err)
	}
	if again := metrostate(t, s.Env(), "import", "-o", path); again.status != 1 || !strings.Contains(again.stderr, "already exists") {
		t.Errorf("over an existing file: %+v", again)
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != got.stdout {
		t.Errorf("the file is not what was printed: %v\n%s", err, saved)
	}
}

func TestImportStaysWithinAGraphsLimits(t *testing.T) {
	// One pool would be too large for a unit, serial numbers would make too many, and the last labels make names clash.
	machines := make([]sandbox.Machine, 10_010)
	for i := range machines {
		machines[i] = sandbox.Machine{Up: true, Labels: map[string]string{"serial": strconv.Itoa(i)}}
	}
	for i, labels := range []map[string]string{{"nodes": ""}, {"2": ""}, {"a": "B"}, {"A": "b"}, {"x.test/a": "b"}, {"long": strings.Repeat("x", 63)}} {
		machines[i].Labels = labels
	}
	s, err := sandbox.Start(t.Context(), sandbox.Options{Machines: machines})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	path := filepath.Join(t.TempDir(), "graph.yaml")
	if got := metrostate(t, s.Env(), "import", "-o", path); got.status != 0 || !strings.Contains(got.stderr, "pools: serial.") {
		t.Fatalf("got %+v", got)
	}
	metrostate(t, nil, "validate", path).success(t)
	text, _ := os.ReadFile(path)
	listed := map[string]int{}
	for line := range strings.Lines(string(text)) {
		listed[strings.Trim(line, " -\n")]++
	}
	for _, node := range s.Nodes() {
		if listed[node.ID] != 1 {
			t.Fatalf("%s is listed %d times", node.ID, listed[node.ID])
		}
	}
	if got := listed["type: metropolis.node-pool"]; got != 9 {
		t.Errorf("there are %d pools, want one of masters, two of plain nodes and six of one node", got)
	}
}
