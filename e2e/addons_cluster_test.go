package e2e_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/sandbox/kubeserver"
)

// addonJSON is any piece of Kubernetes JSON.
type addonJSON struct{ value any }

func (j *addonJSON) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &j.value) }

// at follows keys and indexes. It gives null for what is not there.
func (j addonJSON) at(path ...string) addonJSON {
	for _, key := range path {
		list, _ := j.value.([]any)
		object, _ := j.value.(map[string]any)
		j.value = object[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			j.value = list[i]
		}
	}
	return j
}

// get returns a text as it is, and anything else as JSON.
func (j addonJSON) get(dotted string) string { return j.at(strings.Split(dotted, ".")...).String() }

func (j addonJSON) String() string {
	if text, ok := j.value.(string); ok {
		return text
	}
	text, _ := json.Marshal(j.value)
	return string(text)
}

func (j addonJSON) items() (items []addonJSON) {
	list, _ := j.value.([]any)
	for _, item := range list {
		items = append(items, addonJSON{item})
	}
	return items
}

// addonCluster is a real API server, as its administrator sees it.
type addonCluster struct {
	t          *testing.T
	kubeconfig string
	client     *kube.Client
}

func addonConnect(t *testing.T, kubeconfig string) *addonCluster {
	t.Helper()
	config, err := kube.Load(kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	client, err := kube.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	return &addonCluster{t, kubeconfig, client}
}

func addonStartCluster(t *testing.T, controllers bool) *addonCluster {
	t.Helper()
	server, err := kubeserver.Start(t.Context(), kubeserver.Options{BinDir: testenv.KubeBinDir(t), ControllerManager: controllers})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return addonConnect(t, server.Kubeconfig())
}

// addonStack returns a stack that has the real Kubernetes provider. Its last run must leave no kubeconfig on disk.
func addonStack(t *testing.T, env ...string) *stacktest.Stack {
	t.Helper()
	program := testenv.Program(t, "pulumi-resource-kubernetes", "run `make tools`")
	temp := t.TempDir()
	// On a busy machine, the provider's 32 s are too few to get the schemas.
	stack := stacktest.New(t, append(env, "TMPDIR="+temp, "PULUMI_K8S_CLIENT_TIMEOUT=240")...)
	stack.InstallPlugin("resource", "kubernetes", "4.32.0", program)
	t.Cleanup(func() { addonExpectNoKubeconfig(t, stack) })
	return stack
}

// addonExpectNoKubeconfig fails if the provider's copy of a kubeconfig is still on disk.
func addonExpectNoKubeconfig(t *testing.T, stack *stacktest.Stack) {
	t.Helper()
	for _, pair := range stack.Command("pulumi").Env {
		if temp, ok := strings.CutPrefix(pair, "TMPDIR="); ok {
			for path, text := range readTree(t, temp) {
				if strings.Contains(text, "current-context") {
					t.Errorf("a kubeconfig is left in %s", path)
				}
			}
		}
	}
}

func (c *addonCluster) try(method, path, body string) (addonJSON, error) {
	return kube.Do[addonJSON](context.Background(), c.client, kube.Request{Method: method, Path: path, Body: []byte(body)})
}

func (c *addonCluster) do(method, path, body string) addonJSON {
	c.t.Helper()
	answer, err := c.try(method, path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	return answer
}

func (c *addonCluster) read(path string) addonJSON {
	c.t.Helper()
	return c.do(http.MethodGet, path, "")
}

// expect checks fields of an object, given as pairs of a dotted path and its value.
func (c *addonCluster) expect(path string, pairs ...string) {
	c.t.Helper()
	object := c.read(path)
	for i := 0; i < len(pairs); i += 2 {
		if got := object.get(pairs[i]); got != pairs[i+1] {
			c.t.Errorf("%s has %s = %s, want %s", path, pairs[i], got, pairs[i+1])
		}
	}
}

func (c *addonCluster) expectGone(paths ...string) {
	c.t.Helper()
	for _, path := range paths {
		if _, err := c.try(http.MethodGet, path, ""); !errors.Is(err, kube.ErrNotFound) {
			c.t.Errorf("%s should be gone: %v", path, err)
		}
	}
}

// uids identifies objects, to show later that they were neither deleted nor replaced.
func (c *addonCluster) uids(paths ...string) string {
	c.t.Helper()
	var uids []string
	for _, path := range paths {
		metadata := c.read(path).at("metadata")
		uids = append(uids, path+" "+metadata.get("uid")+" "+metadata.get("deletionTimestamp"))
	}
	return strings.Join(uids, "\n")
}

func (c *addonCluster) eventually(what string, check func() error) {
	c.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			c.t.Fatalf("%s: %v", what, err)
		}
	}
}

// An addonPart does for each object of a collection what a program that cannot run here would. It is retried if it fails.
type addonPart struct {
	collection string
	act        func(object addonJSON, path string)
}

// play runs the parts until the test ends.
func (c *addonCluster) play(parts ...addonPart) {
	var playing sync.WaitGroup
	c.t.Cleanup(playing.Wait)
	playing.Go(func() {
		for ; c.t.Context().Err() == nil; time.Sleep(300 * time.Millisecond) {
			for _, part := range parts {
				list, _ := c.try(http.MethodGet, part.collection, "")
				for _, object := range list.at("items").items() {
					root, resource := filepath.Split(part.collection)
					if namespace := object.get("metadata.namespace"); namespace != "null" {
						root += "namespaces/" + namespace + "/"
					}
					part.act(object, root+resource+"/"+object.get("metadata.name"))
				}
			}
		}
	})
}

// kubelet reports pods as ready, and provisions volumes. Pods get no address, so nothing can dial one.
func (c *addonCluster) kubelet() []addonPart {
	return []addonPart{
		{"/api/v1/pods", func(pod addonJSON, path string) {
			if pod.get("status.phase") == "Pending" {
				_, _ = c.try(http.MethodPatch, path+"/status", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
			}
		}},
		{"/api/v1/persistentvolumeclaims", func(claim addonJSON, _ string) {
			if claim.get("status.phase") == "Pending" {
				_, _ = c.try(http.MethodPost, "/api/v1/persistentvolumes", fmt.Sprintf(`{"metadata": {"name": %[1]q}, "spec": {
					"accessModes": ["ReadWriteOnce"], "capacity": %s, "storageClassName": %s, "csi": {"driver": "test", "volumeHandle": %[1]q},
					"claimRef": {"uid": %[1]q, "namespace": %[4]q, "name": %[5]q}}}`, claim.get("metadata.uid"), claim.get("spec.resources.requests"),
					strings.Replace(strconv.Quote(claim.get("spec.storageClassName")), "null", "", 1), claim.get("metadata.namespace"), claim.get("metadata.name")))
			}
		}},
	}
}

// addonWebhook stands in for cert-manager's. It turns away its first calls, as the real one does while it starts.
type addonWebhook struct {
	*httptest.Server
	refusalsLeft, admitted atomic.Int32
}

func addonStartWebhook(t *testing.T, refusals int32) *addonWebhook {
	hook := &addonWebhook{}
	hook.refusalsLeft.Store(refusals)
	hook.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review addonJSON
		if json.NewDecoder(r.Body).Decode(&review) != nil || hook.refusalsLeft.Add(-1) >= 0 {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		hook.admitted.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": %q, "allowed": true}}`, review.get("request.uid"))
	}))
	t.Cleanup(hook.Close)
	return hook
}

// certManager injects the webhook's CA, reports issuers as ready, and signs certificates itself.
func (c *addonCluster) certManager(hook *addonWebhook) []addonPart {
	inject := func(configuration addonJSON, path string) {
		if client := configuration.at("webhooks", "0", "clientConfig"); client.get("caBundle") == "null" {
			client.value.(map[string]any)["caBundle"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})
			_, _ = c.try(http.MethodPatch, path+"?fieldManager=cainjector", `{"webhooks": `+configuration.get("webhooks")+`}`)
		}
	}
	ready := func(object addonJSON, path string) {
		if generation := object.get("metadata.generation"); object.get("status.conditions.0.observedGeneration") != generation {
			_, _ = c.try(http.MethodPatch, path+"/status", `{"status": {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": `+generation+`}]}}`)
		}
	}
	return []addonPart{
		{"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", inject},
		{"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", inject},
		{"/apis/cert-manager.io/v1/clusterissuers", ready},
		{"/apis/cert-manager.io/v1/certificates", func(certificate addonJSON, path string) {
			if certificate.get("status") != "null" {
				return
			}
			public, private, _ := ed25519.GenerateKey(rand.Reader)
			template := &x509.Certificate{DNSNames: []string{certificate.get("spec.dnsNames.0")}, NotAfter: time.Now().Add(time.Hour)}
			der, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
			key, _ := x509.MarshalPKCS8PrivateKey(private)
			_, _ = c.try(http.MethodPost, "/api/v1/namespaces/"+certificate.get("metadata.namespace")+"/secrets", fmt.Sprintf(
				`{"metadata": {"name": %q}, "type": "kubernetes.io/tls", "stringData": {"tls.crt": %q, "tls.key": %q}}`, certificate.get("spec.secretName"),
				pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
			ready(certificate, path)
		}},
	}
}

// traefik runs the real Traefik once its deployment exists, with that deployment's args and service account.
// Listeners must name the ports of the pod, so it gets a loopback address of its own.
func (c *addonCluster) traefik() (part addonPart, host, logFile string) {
	t := c.t
	program, dir := testenv.Program(t, "traefik", "install the conda-forge package traefik"), t.TempDir()
	host, logFile = fmt.Sprintf("127.%d.%d.%d", 1+mathrand.N(250), mathrand.N(250), 1+mathrand.N(250)), filepath.Join(dir, "log")
	config, err := clientcmd.Load([]byte(c.kubeconfig))
	if err != nil {
		t.Fatal(err)
	}
	api := config.Clusters["sandbox"]
	log, err := os.Create(logFile)
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "ca.pem"), api.CertificateAuthorityData, 0o600)); err != nil {
		t.Fatal(err)
	}
	var running *exec.Cmd
	t.Cleanup(func() {
		if running != nil {
			_ = running.Wait()
		}
		_ = log.Close()
		if text, _ := os.ReadFile(logFile); t.Failed() {
			t.Logf("Traefik's log ends:\n%s", text[max(0, len(text)-3000):])
		}
	})
	return addonPart{"/apis/apps/v1/deployments", func(deployment addonJSON, _ string) {
		if running != nil || deployment.get("metadata.name") != "traefik" {
			return
		}
		pod := deployment.at("spec", "template", "spec")
		token, err := c.try(http.MethodPost, "/api/v1/namespaces/traefik/serviceaccounts/"+pod.get("serviceAccountName")+"/token", "{}")
		if err != nil {
			return
		}
		const provider = "--providers.kubernetesgateway."
		args := []string{provider + "endpoint=" + api.Server, provider + "certauthfilepath=ca.pem", provider + "token=" + token.get("status.token")}
		for _, arg := range pod.at("containers", "0", "args").items() {
			args = append(args, strings.Replace(arg.String(), "address=:", "address="+host+":", 1))
		}
		if all := strings.Join(args, " "); !strings.Contains(all, "checknewversion=false") || !strings.Contains(all, "sendanonymoususage=false") {
			t.Errorf("Traefik would call home: %s", all)
			return
		}
		running = exec.CommandContext(t.Context(), program, args...)
		running.Dir, running.Env, running.Stdout, running.Stderr = dir, []string{"HOME=" + dir}, log, log
		if err := running.Start(); err != nil {
			t.Error(err)
		}
	}}, host, logFile
}
