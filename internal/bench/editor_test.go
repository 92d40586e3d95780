package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
)

// BenchmarkEditor compares the editor in Chromium with itself at a tenth of the size.
func BenchmarkEditor(b *testing.B) {
	web := filepath.Join(testenv.Root(b), "editor", "web")
	if _, err := os.Stat(filepath.Join(web, "node_modules")); err != nil {
		b.Skip("the editor is not built: run `make editor`")
	}
	stacktest.Bin(b)
	path := filepath.Join(b.TempDir(), "times.json")
	cmd := exec.Command(testenv.Program(b, "npx", "install Node.js"), "--no", "--", "playwright", "test", "--project", "bench")
	cmd.Dir, cmd.Env = web, append(os.Environ(), "EDITOR_TIMES="+path)
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		b.Skipf("%s", output) // There is no Chromium.
	}
	var milliseconds map[string]float64
	if err := json.Unmarshal(text, &milliseconds); err != nil {
		b.Fatal(err)
	}
	for _, row := range []struct {
		key, work string
		small     int
		goal      float64
	}{
		{"open", "open %d units, against %d", 50, 10},
		{"layout", "open and lay out %d units, against %d", 50, 10},
		{"drag", "a frame of a drag among %d units, against %d", 50, 2},
		{"keystroke", "a keystroke among %d units, against %d", 50, 2},
		{"verdict", "from a keystroke to its error among %d units, against %d", 50, 2},
		{"save", "save %d units, against %d", 50, 10},
		{"fleet", "open a fleet of %d nodes, against %d", 1000, 10},
		{"filter", "a keystroke in the filter of %d nodes, against %d", 1000, 2},
	} {
		at := func(size int) cost {
			return cost{time: time.Duration(milliseconds[fmt.Sprint(row.key, " ", size)] * float64(time.Millisecond))}
		}
		compare(b, "Editor: "+fmt.Sprintf(row.work, 10*row.small, row.small), at(10*row.small), at(row.small), row.goal)
	}
}
