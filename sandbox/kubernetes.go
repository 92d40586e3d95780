package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/metrostate-io/metrostate/sandbox/kubeserver"
)

const kubernetesFolder = "kubernetes"

// An object is a piece of Kubernetes JSON.
type object = map[string]any

// apiServer is the real kube-apiserver, with the kubelets that the sandbox plays.
type apiServer struct {
	*kubeserver.Server
	asOwner      http.Handler
	stopKubelets func()
}

func (s *Sandbox) startAPIServer(ctx context.Context) error {
	server, err := kubeserver.Start(ctx, kubeserver.Options{
		Dir: s.path(kubernetesFolder), BinDir: s.options.BinDir, ControllerManager: s.options.ControllerManager,
	})
	if err != nil {
		return fmt.Errorf("starting Kubernetes: %w", err)
	}
	kube := &apiServer{Server: server, asOwner: server.Handler(ownerName)}
	kube.stopKubelets, err = s.startKubelets(ctx, kube.asOwner)
	s.change(func() { s.kube = kube })
	return err
}

func (s *Sandbox) stopAPIServer() error {
	var kube *apiServer
	s.change(func() { kube, s.kube = s.kube, nil })
	if kube == nil {
		return nil
	}
	kube.stopKubelets()
	return kube.Close()
}

// Kubernetes is the real API server, for a test's own use, or nil without [Options.Kubernetes].
func (s *Sandbox) Kubernetes() *kubeserver.Server {
	if kube := locked(s, func() *apiServer { return s.kube }); kube != nil {
		return kube.Server
	}
	return nil
}

// serveKubernetes is port 6444 of every controller.
func (s *Sandbox) serveKubernetes(w http.ResponseWriter, request *http.Request) {
	l := request.Context().Value(http.LocalAddrContextKey).(*link)
	s.answerKubernetes(w, request, l, l.caller(request.TLS.PeerCertificates))
}

func (s *Sandbox) answerKubernetes(w http.ResponseWriter, request *http.Request, l *link, from caller) {
	s.mu.Lock()
	kube, latency, quorum, broken := s.kube, s.faults.latency, s.hasQuorum(), l.machine.kubernetesIsBroken()
	s.mu.Unlock()
	switch {
	case sleep(request.Context(), latency) != nil:
	case from != owner:
		writeStatus(w, http.StatusUnauthorized, "Unauthorized")
	case broken:
		writeStatus(w, http.StatusBadGateway, "the API server is not running")
	case !quorum || s.options.Kubernetes && kube == nil:
		writeStatus(w, http.StatusServiceUnavailable, "etcd is unavailable")
	case kube != nil:
		kube.asOwner.ServeHTTP(w, request)
	case !s.respondToChange(w, request, l.cluster):
		s.respond(w, request, l.cluster)
	}
}

func writeJSON(w http.ResponseWriter, code int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // Only the client's leaving fails it.
}

func writeStatus(w http.ResponseWriter, code int, message string) {
	reason := strings.ReplaceAll(http.StatusText(code), " ", "")
	writeJSON(w, code, object{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message})
}
