package k8saddons

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// WorkloadArgs are the settings of [Workload].
type WorkloadArgs struct {
	// Name names the workload, its service and its volume claims.
	Name pulumix.Input[string] `unit:"name"`
	// Namespace is where it runs, by default one of its own name. It is created if it is missing.
	Namespace pulumix.Input[string] `unit:"namespace,optional"`
	// Image is the container image.
	Image pulumix.Input[string] `unit:"image"`
	// Command replaces the image's entry point. Kubernetes expands $(VARIABLE) in it, and in args.
	Command pulumix.Input[[]string] `unit:"command,optional"`
	// Args replace the image's arguments.
	Args pulumix.Input[[]string] `unit:"args,optional"`
	// Env holds environment variables.
	Env pulumix.Input[map[string]string] `unit:"env,optional"`
	// SecretEnv holds secret environment variables, one NAME=value to a line. The pods restart when it changes.
	SecretEnv pulumix.Input[string] `unit:"secretEnv,optional" secret:"true"`
	// Replicas is the number of pods.
	Replicas pulumix.Input[int] `unit:"replicas" default:"1" min:"0" max:"1000"`
	// CPU is the processor time reserved for each pod, such as 250m.
	CPU pulumix.Input[string] `unit:"cpu,optional"`
	// Memory is the memory reserved for each pod, and its limit, such as 256Mi.
	Memory pulumix.Input[string] `unit:"memory,optional"`
	// User is the numeric id that the container runs as: 65532 when unset, or 0 with a tun interface.
	// With 0, the pods meet the Pod Security level baseline, and not restricted.
	User pulumix.Input[int] `unit:"user,optional" min:"0" max:"2147483647"`
	// ServiceAccount is an existing account whose token the pods get. Without one, they get no token.
	ServiceAccount pulumix.Input[string] `unit:"serviceAccount,optional"`
	// Ports are what the container listens on, and what its service offers. A pod is ready once the first TCP port answers.
	Ports pulumix.Input[[]Port] `unit:"ports,optional" min:"1" max:"100"`
	// External opens those ports to the outside: on the cluster's external IPs or, by its quirk, on a load balancer.
	External pulumix.Input[bool] `unit:"external" default:"false"`
	// Volumes each get one claim, which all pods share and one node at a time can mount. Claims are never deleted.
	Volumes pulumix.Input[[]Volume] `unit:"volumes,optional" max:"100"`
	// StatefulSet makes it a stateful set in place of a deployment. {} is enough.
	StatefulSet pulumix.Input[StatefulSetOptions] `unit:"statefulSet,optional"`
	// TunInterface is the name of a tun interface that the container will create. It gets the device as the cluster's
	// quirk says, and NET_ADMIN, so a new namespace is made open to privileged pods.
	TunInterface pulumix.Input[string] `unit:"tunInterface,optional"`
	// Egress, if set, has a network policy limit the pods' outgoing connections to DNS and these destinations.
	Egress pulumix.Input[[]Destination] `unit:"egress,optional"`
	// Timeout is how long to wait for the pods and a load balancer, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// K8sCluster is the cluster to run in.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// Port is a port of a container and of its service.
type Port struct {
	// Port is the number.
	Port int `json:"port" min:"1" max:"65535"`
	// Protocol is tcp when unset.
	Protocol entities.Protocol `json:"protocol,omitzero"`
}

// Volume is a folder that outlives the pods.
type Volume struct {
	// Name tells the volume from the workload's others, and is part of its claim's name.
	Name string `json:"name"`
	// Path is where the container finds it.
	Path string `json:"path"`
	// Size is its capacity, such as 10Gi. It can grow, and cannot shrink.
	Size string `json:"size"`
	// StorageClass is the cluster's default one when unset.
	StorageClass string `json:"storageClass,omitzero"`
}

// StatefulSetOptions are the settings that only a stateful set has.
type StatefulSetOptions struct {
	// Volumes each get one claim for every pod. Changing them recreates the pods, and keeps the claims.
	Volumes []Volume `json:"volumes,omitzero" max:"10"`
}

// Workload runs a container as a deployment or a stateful set, with its service and volume claims.
// Its pods meet the Pod Security level restricted, unless they run as root or have a tun interface.
type Workload struct {
	pulumi.ResourceState
	// Workload is the deployment or stateful set, once its pods are ready.
	Workload contract.Wire[entities.K8sExposableWorkload] `unit:"workload"`
	// Deployment is the workload, unless statefulSet is set.
	Deployment contract.Wire[entities.K8sDeployment] `unit:"deployment"`
	// StatefulSet is the workload, if statefulSet is set.
	StatefulSet contract.Wire[entities.K8sStatefulSet] `unit:"statefulSet"`
	// Service is the service, if there are ports or it is a stateful set.
	Service contract.Wire[entities.K8sService] `unit:"service"`
	// Endpoints are the service's addresses: those outside the cluster, then its name inside.
	Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"endpoints"`
	// VolumeClaims are the claims of all its pods.
	VolumeClaims contract.Wire[[]entities.K8sPersistentVolumeClaim] `unit:"volumeClaims"`
	// Interface is the tun interface, if tunInterface is set.
	Interface contract.Wire[entities.K8sInterface] `unit:"interface"`
}

// NewWorkload registers the unit k8s.workload.
func NewWorkload(ctx *pulumi.Context, name string, args *WorkloadArgs, opts ...pulumi.ResourceOption) (*Workload, error) {
	return workload.New(ctx, name, args, opts...)
}

var workload = contract.Define(family, contract.Definition[WorkloadArgs, Workload]{
	ID:    "k8s.workload",
	Title: "Workload",
	Icon:  "mdi:cube-outline",
	Check: checkWorkload,
	Build: buildWorkload,
})

func checkWorkload(c *contract.Checker) {
	contract.CheckText(c, "name", parseName)
	contract.CheckText(c, "namespace", parseNamespace)
	contract.CheckText(c, "image", parseWord)
	contract.CheckText(c, "serviceAccount", parseObjectName)
	contract.CheckText(c, "cpu", parseQuantity)
	contract.CheckText(c, "memory", parseBytes)
	contract.CheckText(c, "tunInterface", parseInterface)
	contract.CheckText(c, "timeout", entities.ParseTimeout)
	c.Needs("ports", "external")
	contract.Check(c, "env", func(env map[string]string) error {
		for name := range env {
			if len(validation.IsEnvVarName(name)) > 0 {
				return fmt.Errorf("%q is not the name of a variable", name)
			}
		}
		return nil
	})
	contract.Check(c, "ports", func(ports []Port) error {
		seen := map[string]bool{}
		for _, p := range ports {
			if seen[p.name()] {
				return fmt.Errorf("%s is listed twice", p.name())
			}
			seen[p.name()] = true
		}
		return nil
	})
	taken := map[string]bool{}
	contract.Check(c, "volumes", func(volumes []Volume) error { return checkVolumes(volumes, taken) })
	contract.Check(c, "statefulSet", func(set StatefulSetOptions) error { return checkVolumes(set.Volumes, taken) })
}

func checkVolumes(volumes []Volume, taken map[string]bool) error {
	for _, v := range volumes {
		v, err := v.canonical()
		if err != nil {
			return err
		}
		for _, key := range []string{v.Name, v.Path} {
			if taken[key] {
				return fmt.Errorf("two volumes have %s", key)
			}
			taken[key] = true
		}
	}
	return nil
}

func (v Volume) canonical() (Volume, error) {
	name, nameErr := parseName(v.Name)
	size, sizeErr := parseBytes(v.Size)
	folder := path.Clean(strings.TrimSpace(v.Path))
	if !path.IsAbs(folder) || folder == "/" {
		return v, fmt.Errorf("the path %q must start with / and name a folder below it", v.Path)
	}
	return Volume{name, folder, size, strings.TrimSpace(v.StorageClass)}, errors.Join(nameErr, sizeErr)
}

// parseQuantity returns the form in which the API server hands a quantity back.
func parseQuantity(given string) (string, error) {
	quantity, err := resource.ParseQuantity(strings.TrimSpace(given))
	if err != nil || quantity.Sign() <= 0 {
		return "", fmt.Errorf("%q must be a positive quantity, such as 250m of CPU or 10Gi of space", given)
	}
	return quantity.String(), nil
}

// parseBytes catches 512 and 512m, which Kubernetes would take for 512 bytes and half a byte.
func parseBytes(given string) (string, error) {
	quantity, err := resource.ParseQuantity(strings.TrimSpace(given))
	if err != nil || quantity.CmpInt64(1e6) < 0 {
		return "", fmt.Errorf("%q must be a size of at least 1M, such as 256Mi or 10Gi", given)
	}
	return quantity.String(), nil
}

func parseInterface(given string) (string, error) {
	name, err := parseWord(given)
	if err != nil || len(name) > 15 || strings.ContainsAny(name, "/:") {
		return "", fmt.Errorf("%q must be at most 15 characters, without spaces, slashes or colons", given)
	}
	return name, nil
}
