package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/sandbox"
)

// api reaches Kubernetes through the present leader.
func (r *fleetRig) api() *kube.Client {
	return kube.Over(r.box.KubernetesTransport(r.box.Leader()), "sandbox")
}

func fleetLockHolder(r *fleetRig) string {
	holder, err := (&kube.Lease{Client: r.api(), Namespace: "kube-system", Name: "metrostate-fleet"}).RecentHolder(r.t.Context(), time.Hour)
	r.must(err)
	return holder
}

func (r *fleetRig) send(method, path, body string, args ...any) {
	r.t.Helper()
	_, err := kube.Do[struct{}](r.t.Context(), r.api(), kube.Request{Method: method, Path: path, Body: fmt.Appendf(nil, body, args...)})
	r.must(err)
}

func (r *fleetRig) expectNames(path string, want ...string) {
	r.t.Helper()
	items, err := kube.List[struct{ Metadata struct{ Name string } }](r.t.Context(), r.api(), path)
	r.must(err)
	var names []string
	for _, item := range items {
		names = append(names, item.Metadata.Name)
	}
	if !slices.Equal(names, want) {
		r.t.Errorf("%s lists %v, want %v", path, names, want)
	}
}

const (
	fleetPods     = "/api/v1/namespaces/default/pods"
	fleetBudgets  = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	fleetCordoned = "/api/v1/nodes?fieldSelector=spec.unschedulable%3Dtrue"
)

func (r *fleetRig) runPod(name, node, ownerKind string) {
	r.send(http.MethodPost, fleetPods, `{"metadata": {"name": %q, "labels": {"app": %[1]q},
		"ownerReferences": [{"apiVersion": "apps/v1", "kind": %[3]q, "name": %[1]q, "uid": %[1]q, "controller": true}]},
		"spec": {"nodeName": %[2]q, "containers": [{"name": "a", "image": "a"}]}}`, name, node, ownerKind)
	r.send(http.MethodPatch, fleetPods+"/"+name+"/status", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
}

// The API server and its Eviction API are real. The sandbox plays the kubelets, and the test the budget's controller.
func TestN4_ADrainThatCannotFinish(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Kubernetes: true, Workers: 3})
	w := r.box.Workers()
	r.send(http.MethodPost, "/api/v1/namespaces/default/serviceaccounts", `{"metadata": {"name": "default"}}`)
	r.runPod("agent", w[0], "DaemonSet")
	r.runPod("db", w[0], "StatefulSet")
	r.runPod("web", w[1], "ReplicaSet")
	r.send(http.MethodPost, fleetBudgets, `{"metadata": {"name": "keep-db"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}}`)
	allow := func(disruptions int) {
		r.send(http.MethodPatch, fleetBudgets+"/keep-db/status",
			`{"status": {"observedGeneration": 1, "disruptionsAllowed": %d, "currentHealthy": %d, "desiredHealthy": 1, "expectedPods": 2}}`, disruptions, 1+disruptions)
	}
	allow(0)
	// An operator lifts a cordon of ours, which leaves our label, and later sets one of their own.
	r.must(r.api().Cordon(t.Context(), w[2], "update"))
	r.send(http.MethodPatch, "/api/v1/nodes/"+w[2], `{"spec": {"unschedulable": null}}`)
	r.send(http.MethodPatch, "/api/v1/nodes/"+w[2], `{"spec": {"unschedulable": true}}`)

	r.units(fleetOn("os", "os-update", fleetUpdateArgs("timeout: 2s"), w...))
	for range 3 {
		r.refused().Has("draining node "+w[0], "default/db", "keep-db")
		r.expectNames(fleetCordoned, w[2])
	}
	r.expectNames(fleetPods, "agent", "db", "web")

	allow(1)
	r.units(fleetOn("os", "os-update", fleetUpdateArgs(), w...))
	r.Up()
	r.expectUpdated(w...)
	r.expectNames(fleetPods, "agent")
	r.expectNames(fleetCordoned, w[2])
	if holder := fleetLockHolder(r); holder != "" {
		t.Errorf("%s still holds the lock", holder)
	}

	// Demotion and removal drain too, and both look out for local volumes.
	r.runPod("cache", w[1], "StatefulSet")
	r.send(http.MethodPost, "/api/v1/persistentvolumes", `{"metadata": {"name": "disk"}, "spec": {"capacity": {"storage": "1Gi"},
		"accessModes": ["ReadWriteOnce"], "csi": {"driver": "local", "volumeHandle": "disk"}, "claimRef": {"namespace": "default", "name": "data"},
		"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [%q]}]}]}}}}`, w[1])
	r.units(fleetOn("idle", "node-pool", "roles: []", w[1]))
	r.refused().Has("disk (claim default/data)", "abandonVolumes")
	r.units(fleetUnit("gone", "node-removal", "skipDecommissioning: true, nodeIds: "+w[1], ""))
	r.refused().Has("disk (claim default/data)", "abandonVolumes")
	r.units(fleetUnit("gone", "node-removal", "skipDecommissioning: true, abandonVolumes: true, nodeIds: "+w[1], ""))
	r.Up().Has("disk (claim default/data)")
	r.expectNames(fleetPods, "agent")
	r.expectNames("/api/v1/nodes", w[0], w[2])
}
