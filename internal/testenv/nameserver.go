package testenv

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
)

// NameServer is a DNS server on loopback, with one zone that an hmac-sha256 key may update.
type NameServer struct {
	Addr, Zone, KeyName, KeySecret string
}

// The configurations take the port, the zone, the key's name and its secret. They leave a server no reason
// to contact anything.
const (
	bindConfig = `
options {
	directory ".";
	listen-on port %[1]d { 127.0.0.1; };
	listen-on-v6 { none; };
	recursion no;
	notify no;
	dnssec-validation no;
	allow-transfer { none; };
	pid-file none;
	session-keyfile none;
	max-records-per-type 0;
};
controls { };
key "%[3]s" { algorithm hmac-sha256; secret "%[4]s"; };
%[5]s
`
	knotConfig = `
server:
  listen: 127.0.0.1@%[1]d
  rundir: %[5]s
  udp-workers: 1
  tcp-workers: 1
  background-workers: 1
  tcp-io-timeout: 0
log:
  - target: stderr
    any: info
database:
  storage: %[5]s
key:
  - id: %[3]s
    algorithm: hmac-sha256
    secret: %[4]s
acl:
  - id: updates
    key: %[3]s
    action: update
zone:
  - domain: %[2]s
    file: %[5]s/zone
    zonefile-sync: -1
    acl: updates
`
	keyName   = "test-key"
	emptyZone = "$TTL 300\n@ SOA localhost. hostmaster 1 3600 600 86400 60\n@ NS localhost.\n"
)

// StartBIND runs BIND until the test ends. A name may hold any number of records, unless one of the zone's
// extra statements, such as "max-records-per-type 100;", says otherwise.
func StartBIND(t testing.TB, zone string, statements ...string) NameServer {
	t.Helper()
	statement := fmt.Sprintf(`zone %q { type primary; file "zone"; allow-update { key %q; }; %s };`, zone, keyName, strings.Join(statements, " "))
	return StartBINDWith(t, zone, statement)
}

// StartBINDWith takes the zone's whole statement, which must name the file "zone" and the key "test-key".
func StartBINDWith(t testing.TB, zone, statement string) NameServer {
	t.Helper()
	program := Program(t, "named", "install the Debian package bind9")
	return startNameServer(t, zone, bindConfig, func(string) (string, []string) {
		return statement, []string{program, "-g", "-4", "-n", "1", "-c", "conf"}
	})
}

// StartKnot runs Knot DNS until the test ends. It cannot do without its control socket, which is private to it.
func StartKnot(t testing.TB, zone string) NameServer {
	t.Helper()
	program := Program(t, "knotd", "install the Debian package knot")
	return startNameServer(t, zone, knotConfig, func(dir string) (string, []string) {
		return dir, []string{program, "-c", "conf"}
	})
}

// startNameServer gets from command the configuration's fifth value and the command line.
func startNameServer(t testing.TB, zone, config string, command func(dir string) (string, []string)) NameServer {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// t.TempDir's paths can be too long for a socket.
	dir, err := os.MkdirTemp("", "dns")
	must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(l.Close())
	s := NameServer{l.Addr().String(), zone, keyName, base64.StdEncoding.EncodeToString([]byte(rand.Text()))}

	extra, args := command(dir)
	must(os.WriteFile(filepath.Join(dir, "conf"), fmt.Appendf(nil, config, l.Addr().(*net.TCPAddr).Port, zone, s.KeyName, s.KeySecret, extra), 0o600))
	must(os.WriteFile(filepath.Join(dir, "zone"), []byte(emptyZone), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	must(err)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	must(cmd.Start())
	must(log.Close())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the log of %s ends:\n%s", args[0], text[max(0, len(text)-2000):])
		}
	})

	// An empty update succeeds only when the zone is loaded and writable.
	for deadline := time.Now().Add(patience); ; {
		err := s.send(new(dns.Msg).SetUpdate(dns.Fqdn(zone)))
		if err == nil {
			return s
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s did not become ready: %v", args[0], err)
		}
		select {
		case <-exited:
			t.Fatalf("%s stopped: %s", args[0], cmd.ProcessState)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
