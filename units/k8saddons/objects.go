package k8saddons

import (
	"encoding/json"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
)

// fields are a piece of a Kubernetes object. Wires and the results of [computed] may stand for values.
type fields = map[string]any

// computed is [contract.Derive] for a piece of an object. Keep what may be unknown apart from what forces a replacement.
func computed(f func(*contract.Reader) (any, error)) pulumix.Output[any] {
	encoded := contract.Derive(func(r *contract.Reader) (string, error) {
		value, err := f(r)
		if err != nil {
			return "", err
		}
		encoded, err := json.Marshal(value)
		return string(encoded), err
	})
	return pulumix.ApplyErr(encoded, func(encoded string) (value any, err error) {
		err = json.Unmarshal([]byte(encoded), &value)
		return value, err
	})
}

type kind struct {
	apiVersion, name, resource string
	namespaced                 bool
}

const (
	rbacGroup    = "rbac.authorization.k8s.io"
	gatewayGroup = "gateway.networking.k8s.io"
)

var (
	secretKind             = kind{"v1", "Secret", "secrets", true}
	serviceKind            = kind{"v1", "Service", "services", true}
	serviceAccountKind     = kind{"v1", "ServiceAccount", "serviceaccounts", true}
	deploymentKind         = kind{"apps/v1", "Deployment", "deployments", true}
	statefulSetKind        = kind{"apps/v1", "StatefulSet", "statefulsets", true}
	networkPolicyKind      = kind{"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", true}
	ciliumPolicyKind       = kind{"cilium.io/v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies", true}
	roleBindingKind        = kind{rbacGroup + "/v1", "RoleBinding", "rolebindings", true}
	clusterRoleKind        = kind{rbacGroup + "/v1", "ClusterRole", "clusterroles", false}
	clusterRoleBindingKind = kind{rbacGroup + "/v1", "ClusterRoleBinding", "clusterrolebindings", false}
	gatewayClassKind       = kind{gatewayGroup + "/v1", "GatewayClass", "gatewayclasses", false}
	gatewayKind            = kind{gatewayGroup + "/v1", "Gateway", "gateways", true}
	httpRouteKind          = kind{gatewayGroup + "/v1", "HTTPRoute", "httproutes", true}
	certificateKind        = kind{"cert-manager.io/v1", "Certificate", "certificates", true}
	clusterIssuerKind      = kind{"cert-manager.io/v1", "ClusterIssuer", "clusterissuers", false}
	validatingWebhookKind  = kind{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false}
)

// token is the kind's type in Pulumi.
func (k kind) token() string {
	if !strings.Contains(k.apiVersion, "/") {
		return "kubernetes:core/" + k.apiVersion + ":" + k.name
	}
	return "kubernetes:" + k.apiVersion + ":" + k.name
}

func (k kind) ref(namespace, name string) kubeobjects.Ref {
	if !k.namespaced {
		namespace = ""
	}
	return kubeobjects.Ref{APIVersion: k.apiVersion, Resource: k.resource, Namespace: namespace, Name: name}
}

// A declaration is one or more objects that a unit will write.
type declaration interface {
	refs(r *contract.Reader, namespace string) []kubeobjects.Ref
}

// An object is one object in the unit's namespace, or in none.
type object struct {
	kind
	// role tells it from the unit's other objects, in Pulumi's name for it.
	role string
	name text
	// ready is the condition to wait for. Without one, the provider waits as it does for the kind.
	ready string
}

func (o object) refs(r *contract.Reader, namespace string) []kubeobjects.Ref {
	return []kubeobjects.Ref{o.ref(namespace, contract.Get(r, o.name))}
}

// A group is objects whose number or kind depends on the value of an arg or a wire. The provider registers them.
type group struct {
	role    string
	members contract.Wire[[]member]
}

type member struct {
	Ref  kubeobjects.Ref `json:"ref"`
	Kind string          `json:"kind"`
	// Body is the JSON of all but the object's type and metadata.
	Body string `json:"body"`
}

func (k kind) member(namespace, name string, body fields) member {
	encoded, _ := json.Marshal(body) // It holds only texts and numbers.
	return member{k.ref(namespace, name), k.name, string(encoded)}
}

func (g group) refs(r *contract.Reader, _ string) (refs []kubeobjects.Ref) {
	for _, m := range contract.Get(r, g.members) {
		refs = append(refs, m.Ref)
	}
	return refs
}

func binding(role, accountNamespace, account any) fields {
	return fields{
		"roleRef":  fields{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": role},
		"subjects": []any{fields{"kind": "ServiceAccount", "namespace": accountNamespace, "name": account}},
	}
}
