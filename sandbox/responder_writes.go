package sandbox

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
)

const leasesPath = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"

// kubeEdits is what clients have written to the responder. It lasts until the process ends.
type kubeEdits struct {
	nodes    map[string]nodeEdit
	leases   map[string]object
	versions int
}

type nodeEdit struct {
	labels        map[string]string // replaced, never modified
	unschedulable bool
	cordonedBy    string // the field manager that last changed unschedulable
}

func (e nodeEdit) managedFields() []object {
	if !e.unschedulable {
		return nil
	}
	return []object{{"manager": e.cordonedBy, "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": object{"f:spec": object{"f:unschedulable": object{}}}}}
}

// Cordoned lists the nodes that are unschedulable in the responder. It knows nothing of the real API server.
func (s *Sandbox) Cordoned() (ids []string) {
	return locked(s, func() []string {
		for _, r := range s.records() {
			if s.Cluster.edits.nodes[r.ID].unschedulable {
				ids = append(ids, r.ID)
			}
		}
		return ids
	})
}

// respondToChange serves what a drain and a lock write: Leases in kube-system, and the labels and cordons of nodes.
func (s *Sandbox) respondToChange(w http.ResponseWriter, request *http.Request, c *cluster) (served bool) {
	folder, name := path.Split(request.URL.Path)
	isLease := request.URL.Path == leasesPath && request.Method == http.MethodPost || folder == leasesPath+"/"
	isNode := folder == "/api/v1/nodes/" && (request.Method == http.MethodPatch || request.Method == http.MethodDelete) && s.lookUp(request.URL.Path, c) != nil
	if !isLease && !isNode {
		return false
	}
	body, _ := io.ReadAll(io.LimitReader(request.Body, 1<<20)) // A body cut short is not JSON.
	s.mu.Lock()
	if c.edits.nodes == nil {
		c.edits.nodes, c.edits.leases = map[string]nodeEdit{}, map[string]object{}
	}
	code, answer := 0, object{}
	if isLease {
		code, answer = c.edits.lease(request.Method, name, body)
	} else {
		code = c.edits.node(request.Method, name, request.URL.Query().Get("fieldManager"), body)
	}
	s.mu.Unlock()
	switch {
	case code >= http.StatusBadRequest:
		writeStatus(w, code, request.Method+" "+request.URL.Path+": "+strings.ToLower(http.StatusText(code)))
	case isNode && request.Method == http.MethodPatch:
		writeJSON(w, code, s.lookUp(request.URL.Path, c))
	default:
		writeJSON(w, code, answer)
	}
	return true
}

func (e *kubeEdits) lease(method, name string, body []byte) (int, object) {
	var lease object
	_ = json.Unmarshal(body, &lease) // Without metadata, it is refused below.
	metadata, _ := lease["metadata"].(object)
	if method == http.MethodPost {
		name, _ = metadata["name"].(string)
	}
	stored, exists := e.leases[name]
	switch {
	case method != http.MethodPost && !exists:
		return http.StatusNotFound, nil
	case method == http.MethodGet:
		return http.StatusOK, stored
	case method == http.MethodDelete:
		delete(e.leases, name)
		return http.StatusOK, stored
	case metadata == nil || name == "" || method == http.MethodPatch:
		return http.StatusBadRequest, nil
	case exists && (method == http.MethodPost || metadata["resourceVersion"] != stored["metadata"].(object)["resourceVersion"]):
		return http.StatusConflict, nil
	}
	e.versions++
	metadata["resourceVersion"], e.leases[name] = strconv.Itoa(e.versions), lease
	return http.StatusOK, lease
}

// node takes a merge patch. Deleting a worker's Node only resets it, as if its kubelet registered again.
func (e *kubeEdits) node(method, name, manager string, body []byte) int {
	if method == http.MethodDelete {
		delete(e.nodes, name)
		return http.StatusOK
	}
	var patch struct {
		Metadata struct{ Labels map[string]*string }
		Spec     map[string]json.RawMessage
	}
	if json.Unmarshal(body, &patch) != nil {
		return http.StatusBadRequest
	}
	edit := nodeEdit{map[string]string{}, e.nodes[name].unschedulable, e.nodes[name].cordonedBy}
	maps.Copy(edit.labels, e.nodes[name].labels)
	for key, value := range patch.Metadata.Labels {
		if delete(edit.labels, key); value != nil {
			edit.labels[key] = *value
		}
	}
	if value, patched := patch.Spec["unschedulable"]; patched && edit.unschedulable != (string(value) == "true") {
		edit.unschedulable, edit.cordonedBy = !edit.unschedulable, manager
	}
	e.nodes[name] = edit
	return http.StatusOK
}
