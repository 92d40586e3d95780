package kubeserver

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

func call(s *Server, user, method, path, body string) (int, string) {
	req := httptest.NewRequest(method, path, strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+s.credentials.token)
	req.Header.Set(userHeader, "owner")
	req.Header.Set("X-Remote-Group", "system:masters")
	w := httptest.NewRecorder()
	s.Handler(user).ServeHTTP(w, req)
	return w.Code, w.Body.String()
}

func TestServer(t *testing.T) {
	opts := Options{Dir: t.TempDir(), BinDir: testenv.KubeBinDir(t)}
	start := func() *Server {
		s, err := Start(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
	const namespaces = "/api/v1/namespaces"
	s := start()
	if code, body := call(s, "guest", "GET", namespaces, ""); code != http.StatusForbidden {
		t.Errorf("a guest who claims to be more got %d %s", code, body)
	}

	front := httptest.NewServer(s.Handler("owner"))
	defer front.Close()
	watch, err := http.Get(front.URL + namespaces + "?watch=true&fieldSelector=metadata.name%3Dkept")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = watch.Body.Close() }()
	if code, body := call(s, "owner", "POST", namespaces, `{"metadata":{"name":"kept"}}`); code != http.StatusCreated {
		t.Fatalf("the owner got %d %s", code, body)
	}
	if event, err := bufio.NewReader(watch.Body).ReadString('\n'); !strings.Contains(event, `"ADDED"`) {
		t.Errorf("the watch gave %q, %v", event, err)
	}

	processes := s.processes
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, watch.Body)
	for _, p := range processes {
		if p.failure() == nil {
			t.Errorf("%s outlived Close", p.cmd.Path)
		}
	}
	if _, err := net.Dial("tcp", s.url.Host); err == nil {
		t.Error("the port is still open after Close")
	}

	opts.ControllerManager = true
	s = start()
	if code, body := call(s, "owner", "DELETE", namespaces+"/kept", ""); code != http.StatusOK {
		t.Fatalf("deleting the namespace of the first start gave %d %s", code, body)
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(200 * time.Millisecond) {
		if code, body := call(s, "owner", "GET", namespaces+"/kept", ""); code == http.StatusNotFound {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the controller manager did not finish the deletion: %s", body)
		}
	}
}

func TestMissingProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Start(t.Context(), Options{}); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "conda-forge") {
		t.Errorf("got %v, want what to install", err)
	}
}
