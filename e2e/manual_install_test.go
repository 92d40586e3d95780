//go:build unix

package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/metrostate-io/metrostate/editor"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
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

// offlineGo returns the variables with which Go uses the user's caches, fetches nothing, and links without symbols.
func offlineGo(t *testing.T, flags ...string) []string {
	t.Helper()
	caches := strings.Split(runExpecting(t, exec.Command("go", "env", "GOMODCACHE", "GOCACHE", "GOPATH"), 0), "\n")
	return []string{
		"GOMODCACHE=" + caches[0], "GOCACHE=" + caches[1], "GOPATH=" + caches[2], "GOTOOLCHAIN=local",
		"GOPROXY=off", "GOSUMDB=off", "GOFLAGS=" + strings.Join(append(flags, "-ldflags=-s"), " "),
	}
}

func walkClone(t *testing.T, m *manual) {
	graph, targets := m.next("yaml"), m.next("sh")
	demo, editorDemo := targets.without("make test").cut("make demo-editor")
	walkDemos(t, demo.local(), editorDemo.local())

	box, bin, home := stacktest.Sandbox(t, sandbox.Options{Pending: 1}), t.TempDir(), t.TempDir()
	address, waiting := box.Endpoints()[0], box.PendingNodes()[0]
	w := newWorkstation(t, bin, slices.Concat(box.Env(), offlineGo(t),
		[]string{"GOBIN=" + bin, "HOME=" + home, "PULUMI_CONFIG_PASSPHRASE=test", "PULUMI_SKIP_CONFIRMATIONS=true"})...)
	w.dir = testenv.Root(t)
	// Pulumi takes --local for the real home directory, whatever HOME says.
	output := w.run("exec 2>&1\n"+m.next("sh").with("10.0.0.2", address, "--local", "file://"+home).local(), waiting, "ExistingCluster")
	if len(box.Writes()) > 0 || strings.Contains(output, "warning") {
		t.Errorf("want no write and no warning, got %v and:\n%s", box.Writes(), output)
	}
	text := graph.with("10.0.0.2", address, exampleNodeID, waiting).local()
	must(t, os.WriteFile(filepath.Join(home, "prod", "graph.yaml"), []byte(text), 0o600))
	w.run("cd ~/prod && pulumi up --skip-preview")
	expectEqual(t, "the state of the waiting node", stateOf(box, waiting), "UP")

	w.run(m.next("sh").without("make editor").local(), "Moved pulumi-language-metrostate off PATH")
	w.run(m.next("sh").local()+"complete -p metrostate", "-F __start_metrostate")
}

// walkDemos runs make in the checkout, with what `make test` has built.
func walkDemos(t *testing.T, demo, editorDemo string) {
	stacktest.Bin(t)
	browser := t.TempDir()
	must(t, os.WriteFile(filepath.Join(browser, "xdg-open"), []byte("#!/bin/sh\n"), 0o755))
	w := &workstation{t: t, dir: testenv.Root(t), env: append(os.Environ(), pathWithPulumi(t, browser))}
	const asBuilt = `make() { command make -o editor -o build -o .tools/bin/pulumi "$@"; }` + "\n"
	w.run(asBuilt+demo, "Nodes: 5 up, 3 waiting", "Nodes: 8 up.", "127.77.0.8", "Done.")

	t.Run("editor", func(t *testing.T) {
		if _, err := editor.App(); err != nil && os.Getenv("CI") != "true" {
			t.Skip("the web app is not built: run `make editor`")
		}
		w.t = t
		w.runUntil(asBuilt+editorDemo, "http://127.0.0.1:")
	})
}

func walkArchive(t *testing.T, m *manual) {
	const version = "7.8.9"
	dist, platform := t.TempDir(), runtime.GOOS+"-"+runtime.GOARCH
	// With the ordinary build flags, everything but the linking is in Go's cache. The editor is left as it is.
	runExpecting(t, exec.Command("make", "-C", testenv.Root(t), "-o", "editor", "dist", "DIST="+dist, "DIST_ENV=", "VERSION=v"+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH), 0)
	archive := func(name string) string { return filepath.Join(dist, name+"-v"+version+"-"+platform+".tar.gz") }
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(readTextFile(t, archive("metrostate")))))
	if sums := readTextFile(t, dist, "metrostate-v"+version+"-checksums.txt"); strings.Count(sums, "\n") != 3 || !strings.Contains(sums, sum) {
		t.Errorf("the checksums lack %s:\n%s", sum, sums)
	}

	home := t.TempDir()
	byHand := m.next("sh").with("metrostate-v0.1.0-linux-amd64.tar.gz", archive("metrostate"))
	newWorkstation(t, filepath.Join(home, ".local", "bin"), "HOME="+home).run(byHand.local(), "Installed pulumi-resource-metrostate "+version)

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

func walkModule(t *testing.T, m *manual) {
	bin, repository := t.TempDir(), t.TempDir()
	w := newWorkstation(t, bin, append(publishCheckout(t, repository), "GOBIN="+bin, "HOME="+t.TempDir())...)
	install, guide := m.next("sh"), m.next("go")
	for name, text := range map[string]string{
		"main.go":       readTextFile(t, testenv.Root(t), "examples/go/main.go"),
		"main_test.go":  guide.local(),
		"graph_test.go": guide.with("TestNew", "TestGraphNew", "Program(program)", `Project("my demo")`).local(),
	} {
		must(t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o644))
	}
	// Git may use only the protocol file, so the GitHub address is data.
	install = install.with("https://git.example.com/metrostate", "file://"+repository).keeping("https://github.com")
	w.run("go mod init example.com/platform\n"+install.local(), "Moved pulumi-language-metrostate off PATH")
	w.run("metrostate install")
	w.followQuickstart()

	project := readTree(t, w.dir)
	w.run("cd ..\nexport GOPRIVATE="+ourModule+"\ngo test -vet=off -count=1 -v .", "--- PASS: TestNewNodesAreNamed", "--- PASS: TestGraphNewNodesAreNamed")
	expectEqual(t, "the project after a test", readTree(t, w.dir), project)
}

// publishCheckout commits the files as they are now to the branch main of a new repository, and returns the variables
// with which Go and Git fetch from nowhere but local folders.
//
// A module cache of its own would have Go compile every dependency again, so it uses the user's, and cleans up.
func publishCheckout(t *testing.T, repository string) []string {
	t.Helper()
	env := append(offlineGo(t, "-modcacherw"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file")
	modules := strings.TrimPrefix(env[0], "GOMODCACHE=")
	// The version follows from the content, so that a second run finds our packages compiled.
	version := strings.TrimSpace(runExpecting(t, newWorkstation(t, repository, env...).shell(`
		git init --quiet --initial-branch=main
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
	return env
}
