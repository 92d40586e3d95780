package kubeobjects

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/blang/semver"
	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/upstream"
	"github.com/metrostate-io/metrostate/providers/upstream/upstreamtest"
	"github.com/metrostate-io/metrostate/sandbox/kubeserver"
)

func TestL10_OnlyAnUpgradeWithinAChannelIsAutomatic(t *testing.T) {
	release := rapid.Custom(func(t *rapid.T) Release {
		return Release{rapid.StringMatching(`v1\.(9|10)\.[01](-rc\.1)?`).Draw(t, "version"), rapid.SampledFrom([]string{"standard", "experimental"}).Draw(t, "channel")}
	})
	rapid.Check(t, func(t *rapid.T) {
		installed, wanted := release.Draw(t, "installed"), release.Draw(t, "wanted")
		older, same := semver.MustParse(installed.Version[1:]).LT(semver.MustParse(wanted.Version[1:])), installed.Channel == wanted.Channel
		if got := judge(installed, wanted, ""); (got == overwrite) != (older && same) || got == conflict && same {
			t.Errorf("verdict %d", got)
		}
		if installed != wanted && judge(installed, wanted, installed.Version) != overwrite {
			t.Error("the opt-in was not honoured")
		}
	})
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAgainstTheAPIServer_L9_L10(t *testing.T) {
	source, ctx := upstreamtest.Download(t, upstream.CertManager).Dir, t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	apply := func(changes []Change, err error) {
		t.Helper()
		must(err)
		for _, change := range changes {
			must(change.Apply(ctx))
		}
	}
	server, err := kubeserver.Start(ctx, kubeserver.Options{BinDir: testenv.KubeBinDir(t)})
	must(err)
	t.Cleanup(func() { _ = server.Close() })
	config, err := kube.Load(server.Kubeconfig())
	must(err)
	c, err := kube.NewClient(config)
	must(err)

	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	manifests, err := upstream.CertManagerDefinitions(ctx, source)
	must(err)
	const issuers = "clusterissuers.cert-manager.io"
	wanted := Definitions{Release: Release{Version: "v1.21.3"}, Manifests: map[string][]byte{issuers: manifests[issuers]}}
	changes, _, err := wanted.Plan(ctx, c)
	apply(changes, err)
	must(send(ctx, c, http.MethodPatch, definitionRef(issuers).path(), fields{"metadata": fields{"labels": nil}}))
	_, _, err = wanted.Plan(ctx, c)
	expectError(t, err, "at version unknown, and this unit installs v1.21.3")

	// A webhook that never answers.
	must(send(ctx, c, http.MethodPost, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fields{
		"metadata": fields{"name": "cert-manager-webhook"},
		"webhooks": []fields{{
			"name": "webhook.cert-manager.io", "sideEffects": "None", "admissionReviewVersions": []string{"v1"},
			"clientConfig": fields{"service": fields{"namespace": "cert-manager", "name": "absent"}},
			"rules":        []fields{{"apiGroups": []string{"cert-manager.io"}, "apiVersions": []string{"v1"}, "operations": []string{"CREATE"}, "resources": []string{"*"}}},
		}},
	}))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err = AwaitCertManager(ctx, c, 200*time.Millisecond); err != nil { // The API server takes a moment to see the webhook.
			break
		}
	}
	expectError(t, err, "the webhook cert-manager-webhook admits no issuer after 200ms")
	expectError(t, err, `failed calling webhook "webhook.cert-manager.io"`)

	must(send(ctx, c, http.MethodPost, "/api/v1/namespaces", fields{"metadata": fields{"name": "strict", "labels": fields{enforceLabel: "baseline"}}}))
	_, err = Namespace{"strict", true}.Plan(ctx, c)
	expectError(t, err, "does not admit pods with a tun interface")

	must(send(ctx, c, http.MethodPost, "/apis/storage.k8s.io/v1/storageclasses", fields{"metadata": fields{"name": "elastic"}, "provisioner": "test", "allowVolumeExpansion": true}))
	volume := Volume{"strict", "data", "db", "1Gi", "elastic"}
	apply(volume.Plan(ctx, c))
	must(send(ctx, c, http.MethodPatch, volume.Ref().path()+"/status", fields{"status": fields{"phase": "Bound"}}))
	volume.Size = "2Gi"
	apply(volume.Plan(ctx, c))
	for want, other := range map[string]Volume{
		"has the size 2Gi, and cannot shrink": {"strict", "data", "db", "1Gi", ""},
		`cannot change to "fast"`:             {"strict", "data", "db", "2Gi", "fast"},
		"was not made for the workload web":   {"strict", "data", "web", "2Gi", ""},
	} {
		_, err = other.Plan(ctx, c)
		expectError(t, err, want)
	}
}

func TestATokensKubeconfigHoldsNoOtherCredential(t *testing.T) {
	const node = "metropolis-5f1c0b6e9d2a47c38e0a1b2c3d4e5f60"
	for _, c := range []struct{ server, serverName, override, want string }{
		{"https://api.example.test:6444", "", "", `"server":"https://api.example.test:6444","certificate-authority-data":"b3Vycw==","proxy-url":"socks5://proxy.example.test:1080"`},
		{"https://[2001:db8::1]:6444", node, "", `"server":"https://[2001:db8::1]:6443","tls-server-name":"kubernetes.default.svc","certificate-authority-data":"aW5uZXI="`},
		{"https://192.0.2.1:6444", node, "https://lb.example.test", `"server":"https://lb.example.test","tls-server-name":"kubernetes.default.svc","certificate-authority-data":"aW5uZXI="}`},
	} {
		owner, err := kube.Load(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
			"clusters": [{"name": "a", "cluster": {"server": %q, "tls-server-name": %q, "certificate-authority-data": "b3Vycw==", "proxy-url": "socks5://me:hunter2@proxy.example.test:1080"}}],
			"users": [{"name": "a", "user": {"token": "hunter2"}}]}`, c.server, c.serverName))
		if err != nil {
			t.Fatal(err)
		}
		limited, err := Token{[]byte("limited"), []byte("inner")}.Kubeconfig(owner, "ci", "team", c.override)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(strings.Fields(limited.JSON()), ""); !strings.Contains(got, c.want) || !strings.Contains(got, `"token":"limited"`) || strings.Contains(got, "hunter2") {
			t.Errorf("got %s, want it to hold %s", got, c.want)
		}
	}
}
