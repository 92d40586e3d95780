package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/sandbox/kubeserver"
)

const (
	kubernetesFolder = "kubernetes"
	// responderVersion is the Kubernetes version that the responder claims.
	responderVersion = "v1.34.0"
)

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

// respond stands in for an API server, for the few reads that describe a cluster.
func (s *Sandbox) respond(w http.ResponseWriter, request *http.Request, c *cluster) {
	path := strings.TrimSuffix(request.URL.Path, "/")
	if request.Method == http.MethodGet {
		if path == "/readyz" || path == "/livez" || path == "/healthz" {
			_, _ = fmt.Fprint(w, "ok")
			return
		}
		if body := s.lookUp(path, c); body != nil {
			if narrow(body, request.URL.Query()) {
				writeJSON(w, http.StatusOK, body)
			} else {
				writeStatus(w, http.StatusBadRequest, "such selectors, and watches, need the sandbox's real Kubernetes (--kubernetes)")
			}
			return
		}
	}
	writeStatus(w, http.StatusNotFound, fmt.Sprintf("%s %s: not found; without --kubernetes, the sandbox has only namespaces, nodes and leases", request.Method, path))
}

// narrow applies a query to a list, if it can. It knows one selector: that a label exists.
func narrow(list object, query url.Values) bool {
	items, _ := list["items"].([]object)
	key := query.Get("labelSelector")
	if query.Has("watch") || len(items) > 0 && (query.Has("fieldSelector") || strings.ContainsAny(key, "=!,( ")) {
		return false
	}
	if key != "" {
		list["items"] = slices.DeleteFunc(items, func(item object) bool {
			_, has := item["metadata"].(object)["labels"].(map[string]string)[key]
			return !has
		})
	}
	return true
}

func (s *Sandbox) lookUp(path string, c *cluster) object {
	resource := func(name, kind, short string) object {
		return object{"name": name, "singularName": strings.ToLower(kind), "kind": kind, "namespaced": false,
			"verbs": []string{"get", "list"}, "shortNames": []string{short}}
	}
	switch path {
	case "/version":
		parts := strings.Split(responderVersion[1:], ".")
		return object{"major": parts[0], "minor": parts[1], "gitVersion": responderVersion, "platform": "linux/amd64"}
	case "/api":
		return object{"kind": "APIVersions", "versions": []string{"v1"}}
	case "/apis":
		return object{"apiVersion": "v1", "kind": "APIGroupList", "groups": []object{}}
	case "/api/v1":
		return object{"kind": "APIResourceList", "groupVersion": "v1",
			"resources": []object{resource("namespaces", "Namespace", "ns"), resource("nodes", "Node", "no")}}
	}

	collection, name, _ := strings.Cut(strings.TrimPrefix(path, "/api/v1/"), "/")
	kind, items := "", []object{}
	add := func(itemName string, labels map[string]string, spec, status object, managers ...object) {
		if name != "" && name != itemName {
			return
		}
		// UIDs follow from the CA, so that they outlive a restart but not a rebuild.
		h := sha256.Sum256([]byte(string(c.CA) + itemName))
		uid := fmt.Sprintf("%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
		items = append(items, object{"apiVersion": "v1", "kind": kind, "spec": spec, "status": status,
			"metadata": object{"name": itemName, "uid": uid, "labels": labels, "resourceVersion": "1", "managedFields": managers}})
	}
	switch collection {
	case "namespaces":
		kind = "Namespace"
		for _, namespace := range []string{"default", "kube-node-lease", "kube-public", "kube-system"} {
			add(namespace, map[string]string{"kubernetes.io/metadata.name": namespace}, object{}, object{"phase": "Active"})
		}
	case "pods":
		kind = "Pod"
	case "persistentvolumes":
		kind = "PersistentVolume"
	case "nodes":
		kind = "Node"
		for _, node := range locked(s, s.kubeNodes) {
			// A former worker's Node stays for as long as someone's edits are on it.
			if edit := locked(s, func() nodeEdit { return c.edits.nodes[node.name] }); node.worker || edit.labels != nil {
				maps.Copy(node.labels, edit.labels)
				add(node.name, node.labels, object{"unschedulable": edit.unschedulable}, node.status(), edit.managedFields()...)
			}
		}
	}
	switch {
	case kind != "" && name == "":
		return object{"apiVersion": "v1", "kind": kind + "List", "metadata": object{"resourceVersion": "1"}, "items": items}
	case len(items) == 1:
		return items[0]
	}
	return nil
}

// A kubeNode is what Kubernetes should know about a node, if it knows the node at all.
type kubeNode struct {
	name, address, version string
	bootID                 string
	labels                 map[string]string
	worker, ready          bool
}

func (s *Sandbox) kubeNodes() (nodes []kubeNode) {
	if s.Cluster == nil {
		return nil
	}
	var synchronized []*regexp.Regexp
	for _, rule := range s.Cluster.SyncLabels {
		if pattern, err := regexp.Compile(rule); err == nil {
			synchronized = append(synchronized, pattern)
		}
	}
	for _, r := range s.records() {
		m := s.byID[r.ID]
		if r.Status == nil {
			continue
		}
		node := kubeNode{name: r.ID, address: r.Status.Address, version: r.Status.Version, bootID: r.Status.BootID, worker: m != nil && m.Services.KubernetesWorker}
		node.ready, node.labels = node.worker && m.online() && !m.kubernetesIsBroken(), map[string]string{"kubernetes.io/hostname": r.ID}
		for role, held := range map[string]bool{
			"ConsensusMember": r.Roles.ConsensusMember, "KubernetesController": r.Roles.KubernetesController, "KubernetesWorker": r.Roles.KubernetesWorker,
		} {
			if held {
				node.labels["node-role.kubernetes.io/"+role] = ""
			}
		}
		for key, value := range r.Labels {
			for _, pattern := range synchronized {
				if pattern.MatchString(key) {
					node.labels[key] = value
				}
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (n kubeNode) status() object {
	ready, addresses := "Unknown", []object{{"type": "Hostname", "address": n.name}}
	if n.ready {
		ready = "True"
	}
	if n.address != "" {
		addresses = append(addresses, object{"type": "InternalIP", "address": n.address})
	}
	return object{
		"conditions": []object{{"type": "Ready", "status": ready}},
		"addresses":  addresses,
		"nodeInfo":   object{"osImage": "Metropolis " + n.version, "kubeletVersion": responderVersion, "bootID": n.bootID},
	}
}
