//go:build unix

package e2e_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

// startPostgres serves a new database on loopback until the test ends, and returns its URL without the password.
func startPostgres(t *testing.T, password string) string {
	t.Helper()
	initdb := "initdb"
	for _, pattern := range []string{filepath.Join(testenv.Root(t), ".tools/postgres/bin/initdb"), "/usr/lib/postgresql/*/bin/initdb"} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			initdb = found[0]
		}
	}
	initdb, err := filepath.EvalSymlinks(testenv.Program(t, initdb, "install the Debian or conda-forge package postgresql"))
	must(t, err)

	// PostgreSQL refuses to run as root, and no other user can enter t.TempDir.
	dir, err := os.MkdirTemp("", "postgres")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644))
	attributes := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(t, os.Chown(dir, nobody, nobody))
	}
	program := func(name string, args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(filepath.Dir(initdb), name), args...)
		command.Dir, command.Env, command.SysProcAttr = dir, []string{"LC_ALL=C"}, attributes
		return command
	}
	runExpecting(t, program("initdb", "--no-sync", "--username=pulumi", "--pwfile=password", "--auth=scram-sha-256", "data"), 0)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	server := program("postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", "")
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); program("pg_isready", "-h", "127.0.0.1", "-p", port).Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("PostgreSQL did not become ready")
		}
	}
	return "postgres://pulumi@127.0.0.1:" + port + "/postgres?sslmode=disable"
}
