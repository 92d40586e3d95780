package kubeobjects

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/metrostate-io/metrostate/providers/kube"
)

const (
	// WorkloadAnnotation names the workload whose data a volume claim holds. It stays when the workload goes.
	WorkloadAnnotation = "metrostate.io/workload"

	enforceLabel = "pod-security.kubernetes.io/enforce"
)

// A Namespace is created if it is missing, and is never changed or deleted.
type Namespace struct {
	Name string `json:"name"`
	// Privileged says that it must admit pods that manage their own network.
	Privileged bool `json:"privileged,omitzero"`
}

// Plan returns the change that creates the namespace, if one is needed.
func (n Namespace) Plan(ctx context.Context, c *kube.Client) ([]Change, error) {
	ref := Ref{APIVersion: "v1", Resource: "namespaces", Name: n.Name}
	if exists, err := Exists(ctx, c, ref); err != nil {
		return nil, err
	} else if exists {
		return nil, n.checkAdmission(ctx, c)
	}
	sentence, labels := "create the namespace "+n.Name, fields{}
	if n.Privileged {
		sentence, labels[enforceLabel] = sentence+", open to privileged pods", "privileged"
	}
	return []Change{{sentence, func(ctx context.Context) error {
		err := send(ctx, c, http.MethodPost, ref.collection(), fields{"metadata": fields{"name": n.Name, "labels": labels}})
		if hasStatus(err, http.StatusConflict) { // Units may share a namespace.
			return n.checkAdmission(ctx, c)
		}
		return err
	}}}, nil
}

// checkAdmission asks the API server, as a namespace without a label has a default level that cannot be read.
func (n Namespace) checkAdmission(ctx context.Context, c *kube.Client) error {
	if !n.Privileged {
		return nil
	}
	err := rehearse(ctx, c, Ref{APIVersion: "v1", Resource: "pods", Namespace: n.Name}, fields{
		"metadata": fields{"generateName": "probe-"},
		"spec": fields{"containers": []fields{{
			"name": "probe", "image": "probe", "securityContext": fields{"capabilities": fields{"add": []string{"NET_ADMIN"}}},
		}}},
	})
	// Any other objection is to the probe, and says nothing about the real pods.
	if hasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), "PodSecurity") {
		return refuse("the namespace %[1]s does not admit pods with a tun interface. Choose a new namespace, or lift the limit "+
			"for all of its pods: kubectl label --overwrite namespace %[1]s %[2]s=privileged", n.Name, enforceLabel)
	}
	return nil
}

// A Volume is a volume claim. It is created or grown, and is never deleted.
type Volume struct {
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	Workload     string `json:"workload"`
	Size         string `json:"size"`
	StorageClass string `json:"storageClass,omitzero"`
}

// Ref names the claim.
func (v Volume) Ref() Ref { return Ref{"v1", "persistentvolumeclaims", v.Namespace, v.Name} }

// Manifest is the claim's metadata and spec, as a stateful set's template takes them too.
func (v Volume) Manifest() map[string]any {
	spec := fields{"accessModes": []string{"ReadWriteOnce"}, "resources": v.resources()}
	if v.StorageClass != "" {
		spec["storageClassName"] = v.StorageClass
	}
	return fields{"metadata": fields{"name": v.Name, "annotations": fields{WorkloadAnnotation: v.Workload}}, "spec": spec}
}

func (v Volume) resources() fields { return fields{"requests": fields{"storage": v.Size}} }

// Plan returns the change that creates or grows the claim, if one is needed.
func (v Volume) Plan(ctx context.Context, c *kube.Client) ([]Change, error) {
	size, err := resource.ParseQuantity(v.Size)
	if err != nil {
		return nil, err
	}
	ref := v.Ref()
	live, err := find[struct {
		Metadata metadata
		Spec     struct {
			StorageClassName string
			Resources        struct {
				Requests struct{ Storage resource.Quantity }
			}
		}
	}](ctx, c, ref)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return []Change{{fmt.Sprintf("create the volume claim %s/%s of %s", v.Namespace, v.Name, v.Size), func(ctx context.Context) error {
			return send(ctx, c, http.MethodPost, ref.collection(), v.Manifest())
		}}}, nil
	}
	switch has := &live.Spec.Resources.Requests.Storage; {
	case live.Metadata.Annotations[WorkloadAnnotation] != v.Workload:
		return nil, refuse("%[1]s exists and was not made for the workload %[2]s. To mount its data there: kubectl annotate --overwrite %[1]s %[3]s=%[2]s",
			ref, v.Workload, WorkloadAnnotation)
	case v.StorageClass != "" && v.StorageClass != live.Spec.StorageClassName:
		return nil, refuse("%s has the storage class %q, which cannot change to %q. Add a volume of another name, and copy the data", ref, live.Spec.StorageClassName, v.StorageClass)
	case size.Cmp(*has) < 0:
		return nil, refuse("%s has the size %s, and cannot shrink to %s", ref, has, v.Size)
	case size.Cmp(*has) > 0:
		return []Change{{fmt.Sprintf("grow the volume claim %s/%s from %s to %s", v.Namespace, v.Name, has, v.Size), func(ctx context.Context) error {
			return send(ctx, c, http.MethodPatch, ref.path(), fields{"spec": fields{"resources": v.resources()}})
		}}}, nil
	}
	return nil, nil
}
