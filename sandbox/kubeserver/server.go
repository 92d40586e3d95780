// Package kubeserver runs a real etcd and kube-apiserver on loopback, with RBAC on.
// There is no scheduler or kubelet, so no pod ever runs.
package kubeserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const startTimeout = 3 * time.Minute

// Options configures a Server. The zero value runs programs from PATH and keeps nothing.
type Options struct {
	// Dir keeps the cluster's objects between starts, and its logs. Credentials and ports are new at each start.
	Dir string
	// BinDir is searched for the programs before PATH.
	BinDir string
	// ControllerManager also runs kube-controller-manager, without which namespaces are never deleted.
	ControllerManager bool
}

// Server is a running control plane.
type Server struct {
	dir         string
	temporary   bool
	url         *url.URL
	credentials *credentials
	admin       *http.Transport
	frontProxy  *http.Transport
	processes   []*process
	closeOnce   sync.Once
}

// Start returns once the API server is ready and the user "owner" is bound to cluster-admin.
// The context bounds the start only; Close stops the server.
func Start(ctx context.Context, opts Options) (*Server, error) {
	programs, err := findPrograms(opts)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: opts.Dir, temporary: opts.Dir == ""}
	if s.temporary {
		s.dir, err = os.MkdirTemp("", "kubeserver")
	} else {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// Another program may take a port between our choosing it and its use.
	for range 3 {
		if err = s.start(ctx, programs); !errors.Is(err, errPortTaken) {
			break
		}
		s.stop()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, programs map[string]string) error {
	addrs, err := freeAddresses(3)
	if err != nil {
		return err
	}
	store, peer := "http://"+addrs[0], "http://"+addrs[1]
	s.url = &url.URL{Scheme: "https", Host: addrs[2]}
	if err := s.issueCredentials(); err != nil {
		return err
	}
	if err := s.run(programs[etcd],
		"--data-dir="+s.path("etcd"),
		"--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	); err != nil {
		return err
	}
	if err := s.run(programs[apiServer],
		"--etcd-servers="+store,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+s.url.Port(),
		"--endpoint-reconciler-type=none",
		"--tls-cert-file="+s.path(servingFile), "--tls-private-key-file="+s.path(servingFile),
		"--token-auth-file="+s.path(tokensFile),
		"--requestheader-client-ca-file="+s.path(frontProxyFile), "--requestheader-username-headers="+userHeader,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+s.path(servingFile), "--service-account-signing-key-file="+s.path(servingFile),
		"--service-cluster-ip-range=10.224.0.0/16",
		"--allow-privileged",
		// The cache stalls new watches unless etcd reports progress, which older versions do not.
		"--watch-cache=false",
		// It rejects pods until a controller has made their account.
		"--disable-admission-plugins=ServiceAccount",
	); err != nil {
		return err
	}
	for _, step := range []struct{ method, path, body string }{
		{http.MethodGet, "/readyz", ""},
		{http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", ownerBinding},
		{http.MethodGet, "/api/v1/namespaces/default", ""},
		// Succeeds once the authorizer has seen the binding.
		{http.MethodGet, "/api/v1/namespaces/kube-system", ""},
	} {
		if err := s.await(ctx, step.method, step.path, step.body); err != nil {
			return err
		}
	}
	if programs[controllerManager] == "" {
		return nil
	}
	return s.run(programs[controllerManager],
		"--kubeconfig="+s.path(kubeconfigFile), "--secure-port=0", "--leader-elect=false",
		"--service-account-private-key-file="+s.path(servingFile), "--root-ca-file="+s.path(authorityFile),
		"--flex-volume-plugin-dir="+s.path("volume-plugins"),
		// With no kubelet to report, it would mark every node as lost.
		"--controllers=*,-nodelifecycle",
	)
}

const ownerBinding = `{
  "metadata": {"name": "sandbox:owner"},
  "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
  "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "owner"}]
}`

// await repeats a request until it succeeds. Reads are made as the owner, and writes as the administrator.
func (s *Server) await(ctx context.Context, method, path, body string) error {
	for {
		req, err := http.NewRequestWithContext(ctx, method, s.url.String()+path, strings.NewReader(body))
		if err != nil {
			return err
		}
		transport := s.frontProxy
		req.Header.Set(userHeader, "owner")
		if method != http.MethodGet {
			transport = s.admin
			req.Header = http.Header{"Authorization": {"Bearer " + s.credentials.token}, "Content-Type": {"application/json"}}
		}
		resp, err := transport.RoundTrip(req)
		if err == nil {
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
			if resp.StatusCode < http.StatusMultipleChoices || resp.StatusCode == http.StatusConflict {
				return nil
			}
			err = errors.New(resp.Status)
		}
		for _, p := range s.processes {
			if err := p.failure(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("kube-apiserver did not become ready (%s %s: %v): %w", method, path, err, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Handler passes requests to the API server as the given user, whose only group is system:authenticated.
// Credentials in a request are ignored. Responses stream, so watches work.
func (s *Server) Handler(user string) http.Handler {
	return &httputil.ReverseProxy{
		Transport:     s.frontProxy,
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(s.url)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Set(userHeader, user)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
}

// Kubeconfig is a self-contained kubeconfig of an administrator, as JSON.
func (s *Server) Kubeconfig() string { return s.credentials.kubeconfig }

// Close ends every process and waits for it. Closing twice is harmless.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		if s.stop(); s.temporary {
			err = os.RemoveAll(s.dir)
		}
	})
	return err
}

func (s *Server) stop() {
	for _, p := range slices.Backward(s.processes) {
		p.kill()
	}
	s.processes = nil
	if s.admin != nil {
		s.admin.CloseIdleConnections()
		s.frontProxy.CloseIdleConnections()
	}
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func freeAddresses(n int) (addrs []string, err error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		// Held to the end, so that the addresses differ.
		defer func() { _ = l.Close() }()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}
