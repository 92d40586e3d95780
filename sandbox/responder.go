package sandbox

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// responderVersion is the Kubernetes version that the responder claims.
const responderVersion = "v1.34.0"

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
		for _, node := range locked(s, func() []kubeNode { return s.kubeNodesNamed(name) }) {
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
