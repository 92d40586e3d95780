// Package testenv finds and starts the real programs that tests run against.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root is the repository's top directory.
func Root(t testing.TB) string {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	dir, err := filepath.Dir(file), error(nil)
	if !filepath.IsAbs(dir) { // Built with -trimpath.
		if dir, err = os.Getwd(); err != nil {
			t.Fatal(err)
		}
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test is not running inside the repository")
	return ""
}

// Program returns the path of an installed program, preferring the repository's own tools.
// If there is none it skips the test with the hint, or fails it under CI=true.
func Program(t testing.TB, name, installHint string) string {
	t.Helper()
	tools := filepath.Join(Root(t), ".tools")
	for _, dir := range []string{filepath.Join(tools, "bin"), filepath.Join(tools, "kube", "bin"), "", "/usr/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("%s is not installed: %s", name, installHint)
	return ""
}

// KubeBinDir returns the directory of kube-apiserver for kubeserver.Options, as Program does.
func KubeBinDir(t testing.TB) string {
	t.Helper()
	const hint = "install the conda-forge packages kubernetes-server and etcd"
	Program(t, "etcd", hint)
	return filepath.Dir(Program(t, "kube-apiserver", hint))
}
