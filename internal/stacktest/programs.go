package stacktest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/units"
)

var build struct {
	sync.Once
	err error
}

// Bin builds the three programs once for a test binary, and returns their folder.
func Bin(t testing.TB) string {
	t.Helper()
	root := testenv.Root(t)
	dir := filepath.Join(root, "bin")
	build.Do(func() {
		if build.err = os.MkdirAll(dir, 0o755); build.err != nil {
			return
		}
		// Test binaries run side by side. The first links, and the others find nothing to do.
		lock := flock.New(filepath.Join(dir, ".lock"))
		if build.err = lock.Lock(); build.err != nil {
			return
		}
		defer func() { _ = lock.Unlock() }()
		command := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/...")
		command.Dir = root
		if output, err := command.CombinedOutput(); err != nil {
			build.err = fmt.Errorf("building the programs: %w\n%s", err, output)
		}
	})
	if build.err != nil {
		t.Fatal(build.err)
	}
	return dir
}

// InstallPlugin puts a program in the stack's private Pulumi home, as the plugin of a kind, name and version.
func (s *Stack) InstallPlugin(kind, name, version, program string) {
	s.t.Helper()
	dir := filepath.Join(s.Home, "plugins", fmt.Sprintf("%s-%s-v%s", kind, name, version))
	s.must(os.MkdirAll(dir, 0o755))
	s.must(os.Symlink(program, filepath.Join(dir, fmt.Sprintf("pulumi-%s-%s", kind, name))))
}

func (s *Stack) installOwnPlugins() {
	for _, kind := range []string{"resource", "language"} {
		s.InstallPlugin(kind, "metrostate", units.Library.Version, filepath.Join(Bin(s.t), "pulumi-"+kind+"-metrostate"))
	}
}
