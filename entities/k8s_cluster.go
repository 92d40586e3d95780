package entities

import "slices"

// K8sCluster is a Kubernetes cluster and the means to reach it.
type K8sCluster struct {
	// ID is the UID of the kube-system namespace.
	ID string `json:"id"`
	// Name is the name of the unit that introduced the cluster.
	Name string `json:"name"`
	// CNI is the cluster's network plugin.
	CNI CNI `json:"cni"`
	// Endpoints are the hosts through which the cluster is reached: nodes or load balancers.
	Endpoints []L3Endpoint `json:"endpoints"`
	// APIEndpoints are the addresses of the Kubernetes API.
	APIEndpoints []L4Endpoint `json:"apiEndpoints"`
	// ExternalIPs are the node addresses on which services may be exposed.
	ExternalIPs []string `json:"externalIps"`
	// Quirks are the ways in which the cluster differs from the usual.
	Quirks Quirks `json:"quirks,omitzero"`
	// Kubeconfig is a self-contained kubeconfig file.
	Kubeconfig string `json:"kubeconfig" secret:"true"`
}

func (K8sCluster) EntityMeta() Meta { return Meta{"k8s.cluster", "#326ce5"} }

// CNI is a cluster's network plugin, as far as network policies care.
type CNI string

const (
	Cilium   CNI = "cilium"
	OtherCNI CNI = "other"
)

func (CNI) Values() []CNI { return []CNI{Cilium, OtherCNI} }

// Quirks are the ways in which a Kubernetes cluster differs from the usual.
type Quirks struct {
	// FallbackKubeAPIAccess is the API server as pods see it, for network policies under a CNI that cannot name it.
	FallbackKubeAPIAccess *KubeAPIAccess `json:"fallbackKubeApiAccess,omitzero"`
	// TunDevicePolicy says how a pod gets a tun device.
	TunDevicePolicy *TunDevicePolicy `json:"tunDevicePolicy,omitzero"`
	// ExternalServiceType is the type of services exposed outside the cluster. NodePort when unset.
	ExternalServiceType ExternalServiceType `json:"externalServiceType,omitzero"`
}

// KubeAPIAccess is the address of the API server as pods see it.
type KubeAPIAccess struct {
	// ServerIP is the API server's IP address.
	ServerIP string `json:"serverIp"`
	// ServerPort is the API server's port.
	ServerPort int `json:"serverPort" min:"1" max:"65535"`
}

// TunDevicePolicy says how a pod gets a tun device.
type TunDevicePolicy struct {
	// Type is host to mount /dev/net/tun, or plugin to ask a device plugin.
	Type TunDeviceSource `json:"type"`
	// ResourceName is the resource that the device plugin offers.
	ResourceName string `json:"resourceName,omitzero"`
	// ResourceValue is the amount of that resource to ask for.
	ResourceValue string `json:"resourceValue,omitzero"`
}

// TunDeviceSource is where a tun device comes from.
type TunDeviceSource string

const (
	TunFromHost   TunDeviceSource = "host"
	TunFromPlugin TunDeviceSource = "plugin"
)

func (TunDeviceSource) Values() []TunDeviceSource {
	return []TunDeviceSource{TunFromHost, TunFromPlugin}
}

// ExternalServiceType is a type of Kubernetes service that is reached from outside the cluster.
type ExternalServiceType string

const (
	NodePort     ExternalServiceType = "NodePort"
	LoadBalancer ExternalServiceType = "LoadBalancer"
)

func (ExternalServiceType) Values() []ExternalServiceType {
	return []ExternalServiceType{NodePort, LoadBalancer}
}

// InternalIPsPolicy says which of a node's internal addresses count as external: all of them (always),
// the public ones (public), or none (never).
type InternalIPsPolicy string

const (
	InternalIPsAlways InternalIPsPolicy = "always"
	InternalIPsPublic InternalIPsPolicy = "public"
	InternalIPsNever  InternalIPsPolicy = "never"
)

func (InternalIPsPolicy) Values() []InternalIPsPolicy {
	return []InternalIPsPolicy{InternalIPsAlways, InternalIPsPublic, InternalIPsNever}
}

// NodeAddress is one entry of a Kubernetes node's status.addresses.
type NodeAddress struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// DetectExternalIPs returns the addresses on which the given nodes can expose services: node by node, each
// ExternalIP and then each InternalIP that the policy admits. Text that is no usable address is passed over.
func DetectExternalIPs(nodes [][]NodeAddress, policy InternalIPsPolicy) []string {
	var found []L3Endpoint
	for _, addresses := range nodes {
		var external, internal []L3Endpoint
		for _, a := range addresses {
			e, err := ParseL3Endpoint(a.Address)
			switch {
			case err != nil || e.Type == Hostname:
			case a.Type == "ExternalIP":
				external = append(external, e)
			case a.Type == "InternalIP" && (policy == InternalIPsAlways || policy == InternalIPsPublic && e.Visibility == Public):
				internal = append(internal, e)
			}
		}
		found = append(found, slices.Concat(external, internal)...)
	}
	return Hosts(DedupEndpoints(found))
}

// Hosts returns the name or address of each endpoint.
func Hosts(endpoints []L3Endpoint) []string {
	hosts := make([]string, len(endpoints))
	for i, e := range endpoints {
		hosts[i] = e.Host()
	}
	return hosts
}
