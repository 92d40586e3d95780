package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/upstream"
	"github.com/metrostate-io/metrostate/providers/upstream/upstreamtest"
	"github.com/metrostate-io/metrostate/sandbox"
)

const (
	addonCRDs     = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"
	addonGateways = "/apis/gateway.networking.k8s.io/v1/"
	addonCerts    = "/apis/cert-manager.io/v1/"
)

// addonMirror serves the pinned releases as gateway-api.zip and cert-manager.zip.
func addonMirror(t *testing.T) string {
	mux := http.NewServeMux()
	for _, bundle := range []upstream.Bundle{upstream.GatewayAPI, upstream.CertManager} {
		zip := upstreamtest.Download(t, bundle).Zip
		mux.HandleFunc("/"+bundle.Module[strings.LastIndex(bundle.Module, "/")+1:]+".zip", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, zip) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// addonAmbient returns a KUBECONFIG setting that points at a second cluster, and fails the test if that is contacted.
func addonAmbient(t *testing.T) string {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	t.Cleanup(func() {
		if server.Close(); calls.Load() > 0 {
			t.Errorf("the ambient cluster got %d requests", calls.Load())
		}
	})
	path := t.TempDir() + "/config"
	text := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "other",
		"contexts": [{"name": "other", "context": {"cluster": "other"}}], "clusters": [{"name": "other", "cluster": {"server": %q}}]}`, server.URL)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "KUBECONFIG=" + path
}

// One deployment is slow to make, so it serves all these scenarios.
func TestIngressExample_K1_K6_L7_L9_L10(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{Kubernetes: true, ControllerManager: true, Controllers: 1, Workers: 1, Pending: 1})
	// Kubernetes exposes no service on a loopback address. Nothing dials this one.
	if err := box.SetAddress(box.Workers()[0], "192.0.2.10"); err != nil {
		t.Fatal(err)
	}
	bind, mirror, hook := testenv.StartBIND(t, "example.test"), addonMirror(t), addonStartWebhook(t, 4)
	c := addonConnect(t, box.Kubernetes().Kubeconfig())
	traefik, gatewayHost, traefikLog := c.traefik()
	c.play(slices.Concat(c.kubelet(), c.certManager(hook), []addonPart{traefik})...)
	for _, name := range []string{"hello", "traefik"} {
		c.do(http.MethodPost, "/api/v1/namespaces", `{"metadata": {"name": "`+name+`", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	}

	stack := addonStack(t, append(box.Env(), addonAmbient(t), "DNS_SERVER="+bind.Addr, "DNS_ZONE="+bind.Zone,
		"TSIG_NAME="+bind.KeyName, "TSIG_SECRET="+bind.KeySecret, "ACME_DIRECTORY="+hook.URL+"/directory")...)
	graph := strings.NewReplacer(
		"type: k8s.gateway-api\n", "type: k8s.gateway-api\n    args: {source: '"+mirror+"/gateway-api.zip'}\n",
		"type: k8s.cert-manager\n", "type: k8s.cert-manager\n    args: {source: '"+mirror+"/cert-manager.zip', values: 'webhook: {url: {host: \""+hook.Listener.Addr().String()+"\"}}'}\n",
	).Replace(stacktest.Example(t, "ingress"))
	stack.Graph(graph)

	// L9: the first run, with its preview, outlasts the webhook's refusals.
	transcript := stack.Run("up").Has("install the CRD gateways.gateway.networking.k8s.io", "create the volume claim hello/data-hello").Text
	if hook.refusalsLeft.Load() >= 0 || hook.admitted.Load() == 0 {
		t.Error("the API server did not go through the webhook")
	}
	const name = "hello.example.test"
	if got := testenv.Lookup(t, bind.Addr, name, "A"); !slices.Equal(got, []string{"192.0.2.10"}) {
		t.Errorf("%s has the addresses %v", name, got)
	}
	if got := stacktest.StackOutput[[]entities.L4Endpoint](stack, "site"); fmt.Sprint(got) != "["+name+":443]" {
		t.Errorf("the site is at %v", got)
	}
	c.expect("/api/v1/namespaces/traefik/services/traefik", "spec.type", "NodePort", "spec.externalIPs", `["192.0.2.10"]`)
	c.expect("/apis/apps/v1/namespaces/cert-manager/deployments/cert-manager",
		"spec.template.spec.containers.0.image", "quay.io/jetstack/cert-manager-controller:"+upstream.CertManager.Version)
	solver := c.read(addonCerts+"clusterissuers/dns01").at("spec", "acme", "solvers", "0")
	c.expect(addonCerts+"clusterissuers/dns01", "spec.acme.server", hook.URL+"/directory", "spec.acme.solvers.0.selector.dnsZones", `["example.test"]`,
		"spec.acme.solvers.0.dns01.rfc2136.nameserver", bind.Addr, "spec.acme.solvers.0.dns01.rfc2136.tsigAlgorithm", "HMACSHA256")
	c.expect("/api/v1/namespaces/cert-manager/secrets/"+solver.get("dns01.rfc2136.tsigSecretSecretRef.name"),
		"data."+solver.get("dns01.rfc2136.tsigSecretSecretRef.key"), base64.StdEncoding.EncodeToString([]byte(bind.KeySecret)))
	addonExpectServed(c, gatewayHost, name)
	if log, _ := os.ReadFile(traefikLog); strings.Contains(string(log), "forbidden") {
		t.Errorf("Traefik lacks a right:\n%s", log)
	}

	// K6: it needs no default Kubernetes provider. And a second run changes nothing, even after a refresh.
	stack.Run("config", "set", "--path", "pulumi:disable-default-providers[0]", "kubernetes")
	transcript += stack.Run("up", "--skip-preview", "--refresh", "--expect-no-changes").Text

	kept := []string{
		addonCRDs + "httproutes.gateway.networking.k8s.io", addonCRDs + "certificates.cert-manager.io",
		"/api/v1/namespaces/cert-manager", "/api/v1/namespaces/hello", "/api/v1/namespaces/hello/persistentvolumeclaims/data-hello",
	}
	ours := []string{
		"/apis/apps/v1/namespaces/cert-manager/deployments/cert-manager", "/apis/apps/v1/namespaces/traefik/deployments/traefik",
		"/apis/apps/v1/namespaces/hello/deployments/hello", "/api/v1/namespaces/hello/services/hello", addonCerts + "clusterissuers/dns01",
		addonGateways + "gatewayclasses/traefik", addonGateways + "namespaces/hello/httproutes/" + name, addonCerts + "namespaces/hello/certificates/" + name,
	}
	before := c.uids(slices.Concat(kept, ours)...)

	// L7: renames without renamedFrom are refused.
	renames := []string{"  cert-manager:\n", "  certs:\n", "cert-manager.k8sCluster", "certs.k8sCluster", "  app:\n", "  web:\n", "app.workload", "web.workload"}
	stack.Graph(graph, renames...)
	transcript += stack.Fail("up", "--skip-preview").Has("belongs to project/test/", "renamedFrom").Text

	// K1, and L7 again: an approval, a name for the API, a new route to it and declared renames replace nothing.
	renames[1], renames[5] = "  certs:\n    renamedFrom: cert-manager\n", "  web:\n    renamedFrom: app\n"
	stack.Graph(graph, append(renames, "prod.k8sCluster", "named.k8sCluster", "\noutputs:", `
  rack:
    type: metropolis.node-approval
    args: {nodeIds: "${env:SANDBOX_PENDING_NODES}"}
    inputs: {cluster: prod.cluster}
  named:
    type: k8s.cluster-dns
    args: {apiFqdn: api.example.test}
    inputs: {k8sCluster: rack.k8sCluster, dnsProviders: zone.dnsProvider}
outputs:`)...)
	stack.Setenv("METROPOLIS_PROXY=" + strings.Replace(box.Proxy(), "127.0.0.1", "localhost", 1))
	moved := stack.Run("up").Has("approve node", "~  pulumi:providers:kubernetes").Lacks("replace").Text
	for line := range strings.Lines(moved) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "+" || words[0] == "-") && strings.Contains(words[1], "kubernetes") && !strings.HasSuffix(words[1], ":Chart") {
			t.Errorf("an object came or went: %s", line)
		}
	}
	if after := c.uids(slices.Concat(kept, ours)...); after != before {
		t.Errorf("objects were replaced:\n%s\nbecame\n%s", before, after)
	}
	stack.ExpectNoSecrets(transcript+moved, bind.KeySecret)

	// L10: destroy leaves the CRDs with another team's objects, the namespaces and the data.
	c.do(http.MethodPost, addonCerts+"namespaces/default/issuers", `{"apiVersion": "cert-manager.io/v1", "kind": "Issuer", "metadata": {"name": "theirs"}, "spec": {"selfSigned": {}}}`)
	kept = append(kept, addonCerts+"namespaces/default/issuers/theirs")
	before = c.uids(kept...)
	stack.Run("destroy", "--skip-preview")
	if after := c.uids(kept...); after != before {
		t.Errorf("destroy changed\n%s\nto\n%s", before, after)
	}
	c.expectGone(ours...)
	if got := testenv.Lookup(t, bind.Addr, name, "A"); got != nil {
		t.Errorf("%s still has %v", name, got)
	}
}

// addonExpectServed checks that the real Traefik has accepted the routes, redirects HTTP and serves the certificate.
func addonExpectServed(c *addonCluster, host, name string) {
	c.t.Helper()
	for _, route := range []string{name, name + "-redirect"} {
		c.eventually("the route "+route, func() error {
			conditions := c.read(addonGateways+"namespaces/hello/httproutes/"+route).at("status", "parents", "0", "conditions")
			if len(conditions.items()) < 2 || slices.ContainsFunc(conditions.items(), func(c addonJSON) bool { return c.get("status") != "True" }) {
				return fmt.Errorf("its conditions are %s", conditions)
			}
			return nil
		})
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", host+":8000") }}
	c.eventually("the redirect", func() error {
		request, _ := http.NewRequest(http.MethodGet, "http://"+name+"/page", nil)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		if to := response.Header.Get("Location"); strings.Replace(to, ":443", "", 1) != "https://"+name+"/page" {
			err = fmt.Errorf("%s to %q", response.Status, to)
		}
		_ = response.Body.Close()
		return err
	})
	issued, _ := base64.StdEncoding.DecodeString(c.read("/api/v1/namespaces/hello/secrets/"+name+"-tls").at("data", "tls.crt").String())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(issued)
	c.eventually("the certificate", func() error {
		connection, err := tls.Dial("tcp", host+":8443", &tls.Config{ServerName: name, RootCAs: roots})
		if err == nil {
			_ = connection.Close()
		}
		return err
	})
}
