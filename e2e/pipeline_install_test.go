//go:build unix

package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/units"
)

const ourModule = "github.com/metrostate-io/metrostate"

// followQuickstart makes a project and runs the commands that init prints, which must draw no warning.
func (w *workstation) followQuickstart() {
	w.t.Helper()
	_, commands, _ := strings.Cut(w.run("metrostate init 'my demo'"), "\n\n")
	w.dir, w.env = filepath.Join(w.dir, "my demo"), append(w.env, "PULUMI_CONFIG_PASSPHRASE=sandbox")
	output := w.run("exec 2>&1\n"+strings.Replace(commands, "pulumi up", "pulumi up --yes", 1)+"pulumi install\npulumi about\n"+
		"metrostate sandbox --dir .sandbox -- sh -c 'metrostate status && metrostate plan --detailed-exitcode'",
		"Units: 4 to create", "publish "+apiName, "Nodes: 8 up.", "No changes to 4 units.")
	if strings.Contains(strings.ToLower(output), "warning") {
		w.t.Errorf("there was a warning:\n%s", output)
	}
}

func TestQuickstartFromAnArchive(t *testing.T) {
	t.Parallel()
	const version = "7.8.9"
	dist, platform := t.TempDir(), runtime.GOOS+"-"+runtime.GOARCH
	// With the ordinary build flags, everything but the linking is in Go's cache. The editor is left as it is.
	runExpecting(t, exec.Command("make", "-C", testenv.Root(t), "-o", "editor", "dist", "DIST="+dist, "DIST_ENV=", "VERSION=v"+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH), 0)
	archive := func(name string) string { return filepath.Join(dist, name+"-v"+version+"-"+platform+".tar.gz") }
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(readTextFile(t, archive("metrostate")))))
	if sums := readTextFile(t, dist, "metrostate-v"+version+"-checksums.txt"); strings.Count(sums, "\n") != 3 || !strings.Contains(sums, sum) {
		t.Errorf("the checksums lack %s:\n%s", sum, sums)
	}

	// The example workflow unpacks and installs it, and says where.
	temp := t.TempDir()
	runExpecting(t, newWorkstation(t, temp).shell(workflowScript(t, "Install metrostate"),
		"ARCHIVE_URL=file://"+archive("metrostate"), "ARCHIVE_SHA256="+sum, "RUNNER_TEMP="+temp, "GITHUB_ENV="+temp+"/env", "GITHUB_PATH="+temp+"/path"), 0)
	unpacked := strings.TrimSpace(readTextFile(t, temp, "path"))
	w := newWorkstation(t, unpacked, strings.TrimSpace(readTextFile(t, temp, "env")))
	w.run("metrostate --version", "metrostate "+version+"\n")
	w.followQuickstart()

	// A stack outlives a change of version in either direction.
	const unchanged = "\npulumi plugin ls\nmetrostate sandbox --dir .sandbox -- pulumi up --yes --skip-preview --expect-no-changes"
	if output := w.run(stacktest.Bin(t)+"/metrostate install"+unchanged, "Removed pulumi-resource-metrostate "+version); strings.Count(output, version) != 2 {
		t.Errorf("the higher version is still there:\n%s", output)
	}
	w.run(fmt.Sprintf("pulumi plugin install language metrostate %[1]s --file %[2]s\npulumi plugin install resource metrostate %[1]s --file %[3]s",
		version, archive("pulumi-language-metrostate"), archive("pulumi-resource-metrostate"))+unchanged, version, units.Library.Version)
	w.run("metrostate install", "Installed pulumi-resource-metrostate "+version)

	runExpecting(t, w.shell("metrostate install", "PULUMI_HOME="+archive("metrostate")), 1, "PULUMI_HOME")
	runExpecting(t, w.shell("rm "+unpacked+"/metrostate-plugins/pulumi-resource-*\nmetrostate install"), 1, "unpack the whole archive")
}

func TestQuickstartAndImportThroughGit(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	goEnv, version := publishCheckout(t)
	w := newWorkstation(t, bin, append(goEnv, "GOBIN="+bin)...)
	module := w.dir
	w.run("go install " + ourModule + "/cmd/...@" + version)
	w.run("metrostate install", "Moved pulumi-language-metrostate off PATH")
	w.run("metrostate install")
	w.followQuickstart()

	// Another module holds the Go example, and the tests of the testing guide.
	_, guide, _ := strings.Cut(readTextFile(t, testenv.Root(t), "docs/testing.md"), "```go\n")
	guide, _, _ = strings.Cut(guide, "```")
	for name, text := range map[string]string{
		"main.go":       readTextFile(t, testenv.Root(t), "examples/go/main.go"),
		"main_test.go":  guide,
		"graph_test.go": strings.NewReplacer("TestNew", "TestGraphNew", "Program(program)", `Project("my demo")`).Replace(guide),
		"go.mod":        fmt.Sprintf("module example.com/platform\n\ngo %s\n\nrequire %s %s\n", strings.TrimPrefix(runtime.Version(), "go"), ourModule, version),
	} {
		must(t, os.WriteFile(filepath.Join(module, name), []byte(text), 0o644))
	}
	project := readTree(t, w.dir)
	w.run("cd ..\ngo test -mod=mod -vet=off -count=1 -v .", "--- PASS: TestNewNodesAreNamed", "--- PASS: TestGraphNewNodesAreNamed")
	expectEqual(t, "the project after a test", readTree(t, w.dir), project)
}

// publishCheckout commits the files as they are now to a local repository, and returns the variables with which Go
// fetches our module from there and nothing from anywhere else.
//
// A module cache of its own would have Go compile every dependency again, so it uses the user's, and cleans up.
func publishCheckout(t *testing.T) (env []string, version string) {
	t.Helper()
	repository := t.TempDir()
	caches := strings.Split(runExpecting(t, exec.Command("go", "env", "GOMODCACHE", "GOCACHE", "GOPATH"), 0), "\n")
	modules := caches[0]
	env = []string{
		"GOMODCACHE=" + modules, "GOCACHE=" + caches[1], "GOPATH=" + caches[2], "GOTOOLCHAIN=local",
		"GOPROXY=off", "GOSUMDB=off", "GOPRIVATE=" + ourModule, "GOFLAGS=-modcacherw",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + ourModule,
	}
	// The version follows from the content, so that a second run finds our packages compiled.
	version = strings.TrimSpace(runExpecting(t, newWorkstation(t, repository, env...).shell(`
		git init --quiet
		git add --all
		git -c user.name=test -c user.email=test@example.com commit --quiet --message=snapshot
		version=v0.0.0-test.t$(git rev-parse --short=12 'HEAD^{tree}')
		git tag "$version"
		echo "$version"`, "GIT_DIR="+repository, "GIT_WORK_TREE="+testenv.Root(t)), 0))

	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("metrostate-module-cache-%d.lock", os.Getuid())))
	must(t, lock.Lock())
	t.Cleanup(func() {
		clone := fmt.Sprintf("cache/vcs/%x*", sha256.Sum256([]byte("git3:https://"+ourModule)))
		downloads := "cache/download/" + ourModule + "/@v/"
		for _, pattern := range []string{ourModule + "@" + version, downloads + version + ".*", downloads + "list", clone} {
			found, _ := filepath.Glob(filepath.Join(modules, pattern))
			for _, path := range found {
				must(t, os.RemoveAll(path))
			}
		}
		must(t, lock.Unlock())
	})
	return env, version
}
