package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox/kubeserver"
)

func connect(t *testing.T, kubeconfig string) *Client {
	t.Helper()
	config, err := Load(kubeconfig)
	must(t, err)
	config, err = Load(config.JSON())
	must(t, err)
	client, err := NewClient(config)
	must(t, err)
	return client
}

func kubeconfigFor(server string) string {
	return fmt.Sprintf(`{"contexts":[{"name":"a","context":{"cluster":"a"}}],"clusters":[{"name":"a","cluster":{"server":%q}}]}`, server)
}

func TestRealServer(t *testing.T) {
	ctx := t.Context()
	server, err := kubeserver.Start(ctx, kubeserver.Options{BinDir: testenv.KubeBinDir(t)})
	must(t, err)
	defer func() { _ = server.Close() }()
	admin := connect(t, server.Kubeconfig())
	send := func(method, path, body string) {
		t.Helper()
		_, err := Do[struct{}](ctx, admin, Request{method, path, []byte(body)})
		must(t, err)
	}

	namespace, err := Get[struct{ Metadata struct{ UID string } }](ctx, admin, "/api/v1/namespaces/kube-system")
	must(t, err)
	describes := func(c *Client, cni entities.CNI) {
		t.Helper()
		if got, err := c.Describe(ctx); err != nil || got != (Description{namespace.Metadata.UID, cni}) {
			t.Errorf("got %v, %v; want %s", got, err, cni)
		}
	}
	describes(admin, entities.OtherCNI)
	send("POST", "/apis/apps/v1/namespaces/kube-system/daemonsets", `{"metadata":{"name":"cilium"},"spec":{"selector":{"matchLabels":{"a":"b"}},
		"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"a","image":"a"}]}}}}`)
	describes(admin, entities.Cilium)

	t.Run("forbidden is not absent", func(t *testing.T) {
		owner, guest := server.Handler("owner"), server.Handler("guest")
		front := httptest.NewServer(http.StripPrefix("/prefix", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "cilium") {
				guest.ServeHTTP(w, r)
			} else {
				owner.ServeHTTP(w, r)
			}
		})))
		defer front.Close()
		_, err := connect(t, kubeconfigFor(front.URL+"/prefix/")).Describe(ctx)
		if status := new(StatusError); !errors.As(err, &status) || status.Code != http.StatusForbidden || !strings.Contains(err.Error(), "cannot get") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("nodes come from every page", func(t *testing.T) {
		var want []string
		for i := range 5 {
			want = append(want, fmt.Sprint("10.0.0.", i+1))
			send("POST", "/api/v1/nodes", fmt.Sprintf(`{"metadata":{"name":"n%d"}}`, i))
			send("PATCH", fmt.Sprintf("/api/v1/nodes/n%d/status", i), fmt.Sprintf(`{"status":{"addresses":[{"type":"InternalIP","address":%q}]}}`, want[i]))
		}
		admin.pageSize = 2
		nodes, err := admin.NodeAddresses(ctx)
		if got := entities.DetectExternalIPs(nodes, entities.InternalIPsAlways); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
		if some, err := List[struct{}](ctx, admin, "/api/v1/nodes?fieldSelector=metadata.name!%3Dn1"); len(some) != 4 {
			t.Errorf("a selector gave %d nodes, %v", len(some), err)
		}
	})

	token := regexp.MustCompile(`"token": "\w+"`)
	t.Run("exec plugin", func(t *testing.T) {
		const version = `"apiVersion":"client.authentication.k8s.io/v1beta1"`
		plugin := filepath.Join(t.TempDir(), "login")
		must(t, os.WriteFile(plugin, fmt.Appendf(nil, "#!/bin/sh\necho '{%s,\"kind\":\"ExecCredential\",\"status\":{%s}}'\n", version, token.FindString(server.Kubeconfig())), 0o700))
		describes(connect(t, token.ReplaceAllLiteralString(server.Kubeconfig(), fmt.Sprintf(`"exec":{%s,"command":%q}`, version, plugin))), entities.Cilium)
	})

	unreachable := new(UnreachableError)
	for want, kubeconfig := range map[string]string{
		"Unauthorized": token.ReplaceAllString(server.Kubeconfig(), `"token": "hunter2"`),
		"certificate":  kubeconfigFor(strings.Replace(admin.base, "//", "//me:hunter2@", 1)),
	} {
		_, err := connect(t, kubeconfig).Describe(ctx)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || errors.As(err, &unreachable) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	must(t, server.Close())
	if _, err := admin.Describe(ctx); !errors.As(err, &unreachable) {
		t.Errorf("a stopped server gave %v", err)
	}
}

func TestSilentServer(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = l.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = connect(t, kubeconfigFor("https://"+l.Addr().String())).Describe(ctx)
	if unreachable := new(UnreachableError); !errors.As(err, &unreachable) || unreachable.Server != l.Addr().String() {
		t.Errorf("got %v", err)
	}
}

func TestBrokenListIsNotShort(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("continue") {
			w.WriteHeader(http.StatusGone)
		}
		_, _ = w.Write([]byte(`{"metadata":{"continue":"next"},"items":[{}]}`))
	}))
	defer server.Close()
	if nodes, err := connect(t, kubeconfigFor(server.URL)).NodeAddresses(t.Context()); err == nil || nodes != nil {
		t.Errorf("got %v, %v", nodes, err)
	}
}
