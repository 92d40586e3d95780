package entities

// K8sResource identifies an object in a Kubernetes cluster.
type K8sResource struct {
	// ClusterID is the id of the cluster that holds the object.
	ClusterID string `json:"clusterId"`
	// Metadata names the object.
	Metadata K8sMetadata `json:"metadata"`
}

// K8sMetadata names a Kubernetes object.
type K8sMetadata struct {
	// Name is the object's name.
	Name string `json:"name"`
	// Namespace is the object's namespace.
	Namespace string `json:"namespace"`
	// Labels are the object's labels.
	Labels map[string]string `json:"labels,omitzero"`
	// Annotations are the object's annotations.
	Annotations map[string]string `json:"annotations,omitzero"`
}

// K8sService is a Kubernetes service.
type K8sService struct {
	// Type is k8s.service.
	Type string `json:"type"`
	K8sResource
	// Endpoints are the addresses at which the service answers.
	Endpoints []L4Endpoint `json:"endpoints"`
}

func (K8sService) EntityMeta() Meta { return Meta{"k8s.service", "#00acc1"} }

// K8sDeployment is a Kubernetes deployment.
type K8sDeployment struct {
	// Type is k8s.deployment.
	Type string `json:"type"`
	K8sResource
	// Service is the service in front of the pods, if there is one.
	Service *K8sService `json:"service,omitzero"`
}

func (K8sDeployment) EntityMeta() Meta { return Meta{"k8s.deployment", "#43a047"} }

// K8sStatefulSet is a Kubernetes stateful set.
type K8sStatefulSet struct {
	// Type is k8s.stateful-set.
	Type string `json:"type"`
	K8sResource
	// Service is the service that governs the pods.
	Service K8sService `json:"service"`
}

func (K8sStatefulSet) EntityMeta() Meta { return Meta{"k8s.stateful-set", "#fdd835"} }

// K8sExposableWorkload is a deployment or a stateful set.
type K8sExposableWorkload struct {
	// Type is k8s.deployment or k8s.stateful-set.
	Type string `json:"type"`
	K8sResource
	// Service is the service in front of the pods, if there is one.
	Service *K8sService `json:"service,omitzero"`
}

func (K8sExposableWorkload) EntityMeta() Meta { return Meta{"k8s.exposable-workload", "#7cb342"} }

// K8sPersistentVolumeClaim is a claim on a Kubernetes volume.
type K8sPersistentVolumeClaim struct {
	// Type is k8s.persistent-volume-claim.
	Type string `json:"type"`
	K8sResource
}

func (K8sPersistentVolumeClaim) EntityMeta() Meta {
	return Meta{"k8s.persistent-volume-claim", "#8d6e63"}
}

// K8sInterface is a network interface in a workload's pods.
type K8sInterface struct {
	// Name is the interface's name.
	Name string `json:"name"`
	// Workload is the workload that has the interface.
	Workload K8sExposableWorkload `json:"workload"`
}

func (K8sInterface) EntityMeta() Meta { return Meta{"k8s.interface", "#5c6bc0"} }

// K8sGateway is a Gateway API controller that takes traffic into a cluster.
type K8sGateway struct {
	// ClusterID is the id of the cluster that runs the controller.
	ClusterID string `json:"clusterId"`
	// GatewayClassName is the class that the controller serves.
	GatewayClassName string `json:"gatewayClassName"`
	// HTTPListenerPort is the port that a gateway's HTTP listener must name.
	HTTPListenerPort int `json:"httpListenerPort" min:"1" max:"65535"`
	// HTTPSListenerPort is the port that a gateway's HTTPS listener must name.
	HTTPSListenerPort int `json:"httpsListenerPort" min:"1" max:"65535"`
	// Endpoints are the hosts at which clients reach the controller.
	Endpoints []L3Endpoint `json:"endpoints"`
}

func (K8sGateway) EntityMeta() Meta { return Meta{"k8s.gateway", "#26a69a"} }

// K8sTLSIssuer is a cert-manager cluster issuer.
type K8sTLSIssuer struct {
	// ClusterID is the id of the cluster that holds the issuer.
	ClusterID string `json:"clusterId"`
	// ClusterIssuerName is the name of the ClusterIssuer object.
	ClusterIssuerName string `json:"clusterIssuerName"`
}

func (K8sTLSIssuer) EntityMeta() Meta { return Meta{"k8s.tls-issuer", "#ec407a"} }

// K8sAccessPoint is all that an application needs for a route, a certificate and a name.
type K8sAccessPoint struct {
	// ClusterID is the id of the cluster.
	ClusterID string `json:"clusterId"`
	// Gateway takes the traffic.
	Gateway K8sGateway `json:"gateway"`
	// TLSIssuer issues the certificates.
	TLSIssuer K8sTLSIssuer `json:"tlsIssuer"`
	// DNSProviders publish the names.
	DNSProviders []DNSProvider `json:"dnsProviders"`
}

func (K8sAccessPoint) EntityMeta() Meta { return Meta{"k8s.access-point", "#ffa726"} }
