package sandbox_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/sandbox"
)

// askKubernetes sends one request to a controller's port 6444.
func askKubernetes(t *testing.T, s *sandbox.Sandbox, certificate tls.Certificate, method, path, body string) (int, string) {
	t.Helper()
	id := s.Controllers()[0]
	transport := &http.Transport{DialContext: viaProxy(s), TLSClientConfig: clientTLS(s, id, certificate), DisableKeepAlives: true}
	request := must(http.NewRequestWithContext(t.Context(), method, "https://"+allocs.PortKubernetesAPIWrapped.On(node(s, id).Address)+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func kubectl(t *testing.T, s *sandbox.Sandbox, args ...string) string {
	t.Helper()
	program := testenv.Program(t, "kubectl", "install the conda-forge package kubernetes-client")
	home, id := t.TempDir(), s.Controllers()[0]
	key := must(x509.MarshalPKCS8PrivateKey(s.OwnerCertificate().PrivateKey.(ed25519.PrivateKey)))
	check(t, os.WriteFile(filepath.Join(home, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	config := strings.NewReplacer("SERVER", allocs.PortKubernetesAPIWrapped.On(node(s, id).Address), "ID", id, "PROXY", s.Proxy(), "DIR", filepath.ToSlash(s.ConfigDir())).Replace(`
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: "https://SERVER", tls-server-name: ID, proxy-url: "socks5://PROXY", certificate-authority: "DIR/ca.pem"}}]
users: [{name: c, user: {client-certificate: "DIR/owner.pem", client-key: key.pem}}]
`)
	check(t, os.WriteFile(filepath.Join(home, "config"), []byte(config), 0o600))
	command := exec.CommandContext(t.Context(), program, append(args, "--kubeconfig", filepath.Join(home, "config"))...)
	command.Env = []string{"HOME=" + home}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestResponder(t *testing.T) {
	options := sandbox.Options{Dir: t.TempDir(), Workers: 1}
	s := start(t, options)
	owner, worker := s.OwnerCertificate(), s.Workers()[0]
	for _, c := range []struct {
		certificate  tls.Certificate
		method, path string
		code         int
		text         string
	}{
		{owner, "GET", "/readyz", 200, "ok"},
		{owner, "GET", "/version", 200, "gitVersion"},
		{owner, "GET", "/api/v1/nodes/" + worker, 200, "node-role.kubernetes.io/KubernetesWorker"},
		{owner, "GET", "/api/v1/nodes?labelSelector=a%3Db", 400, "--kubernetes"},
		{owner, "GET", "/apis/apps/v1/namespaces/kube-system/daemonsets/cilium", 404, `"reason":"NotFound"`},
		{owner, "DELETE", "/api/v1/namespaces/default", 404, "--kubernetes"},
		{tls.Certificate{}, "GET", "/version", 401, "Unauthorized"},
		{must(s.NodeCertificate(worker)), "GET", "/version", 401, "Unauthorized"},
	} {
		if code, body := askKubernetes(t, s, c.certificate, c.method, c.path, ""); code != c.code || !strings.Contains(body, c.text) {
			t.Errorf("%s %s: got %d %s, want %d with %q", c.method, c.path, code, body, c.code, c.text)
		}
	}

	kubeSystem := func() string {
		_, body := askKubernetes(t, s, s.OwnerCertificate(), "GET", "/api/v1/namespaces/kube-system", "")
		return body
	}
	original := kubeSystem()
	check(t, s.Close())
	s = start(t, options)
	want(t, "kube-system after a restart", kubeSystem(), original)
	check(t, s.Rebuild(t.Context()))
	want(t, "kube-system is new after a rebuild", kubeSystem() != original, true)

	if listing := kubectl(t, s, "get", "namespaces,nodes"); !strings.Contains(listing, "kube-system") || !strings.Contains(listing, s.Workers()[0]) {
		t.Errorf("kubectl lists:\n%s", listing)
	}
}

func TestRealKubernetes(t *testing.T) {
	s := start(t, sandbox.Options{Kubernetes: true, BinDir: testenv.KubeBinDir(t), Workers: 2, Pending: 1})
	ask := func(method, path, body string) (int, string) {
		return askKubernetes(t, s, s.OwnerCertificate(), method, "/api/v1/"+path, body)
	}
	shows := func(path, text string) {
		t.Helper()
		eventually(t, path+" shows "+text, func() bool { _, body := ask("GET", path, ""); return strings.Contains(body, text) })
	}
	post := func(path, body string) {
		t.Helper()
		if code, answer := ask("POST", path, body); code != http.StatusCreated {
			t.Fatalf("POST %s: %d %s", path, code, answer)
		}
	}
	alive, dead, late := s.Workers()[0], s.Workers()[1], s.PendingNodes()[0]
	want(t, "ready nodes", strings.Count(kubectl(t, s, "get", "nodes"), " Ready "), 2)

	check(t, s.Approve(late))
	check(t, s.SetRoles(late, sandbox.Roles{KubernetesWorker: true}))
	check(t, s.SetLabel(late, "zone", "a"))
	must(manage(s).ConfigureCluster(t.Context(), synchronize("^zo")))
	shows("nodes/"+late, `"zone":"a"`)
	check(t, s.PowerOff(dead))
	shows("nodes/"+dead, `"status":"Unknown"`)

	ask("POST", "namespaces/default/serviceaccounts", `{"metadata": {"name": "default"}}`)
	for _, id := range []string{dead, alive} {
		post("namespaces/default/pods", `{"metadata": {"name": "`+id+`"}, "spec": {"nodeName": "`+id+`", "containers": [{"name": "a", "image": "a"}]}}`)
		post("namespaces/default/pods/"+id+"/eviction", `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+id+`"}}`)
	}
	shows("namespaces/default/pods/"+alive, "NotFound")
	shows("namespaces/default/pods/"+dead, "deletionTimestamp")
	check(t, s.Reboot(dead))
	shows("namespaces/default/pods/"+dead, "NotFound")

	check(t, deleteNode(t, s, late))
	shows("nodes/"+late, `"status":"Unknown"`)
	check(t, s.Rebuild(t.Context()))
	shows("nodes/"+late, "NotFound")
	shows("nodes", s.Workers()[0])
}
