package k8saddons

import (
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// Destination is where pods may connect: the Kubernetes API (api), any pod (pods), or any public address (internet).
type Destination string

const (
	ToAPI      Destination = "api"
	ToPods     Destination = "pods"
	ToInternet Destination = "internet"
)

func (Destination) Values() []Destination { return []Destination{ToAPI, ToPods, ToInternet} }

// publicRanges have the same form in both kinds of policy.
var publicRanges = []fields{
	{"cidr": "0.0.0.0/0", "except": []string{"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}},
	{"cidr": "::/0", "except": []string{"fc00::/7", "fe80::/10"}},
}

// egressPolicy declares Cilium's kind of policy or the plain one. DNS may go anywhere, as on Metropolis no pod serves it.
func egressPolicy(s *contract.Scope, cluster clusterWire, namespace, name text, egress pulumix.Input[[]Destination]) group {
	return group{"policy", contract.Derive(func(r *contract.Reader) (_ []member, err error) {
		namespace, name, allowed := contract.Get(r, namespace), contract.Get(r, name), contract.Get(r, egress)
		pods := fields{"matchLabels": selector(name)}
		if contract.Get(r, contract.Field(cluster, func(c *entities.K8sCluster) *entities.CNI { return &c.CNI })) == entities.Cilium {
			return []member{ciliumPolicyKind.member(namespace, name, fields{"spec": fields{"endpointSelector": pods, "egress": ciliumRules(allowed)}})}, nil
		}
		var api []entities.KubeAPIAccess
		switch fallback := contract.Get(r, quirksOf(cluster)).FallbackKubeAPIAccess; {
		case !slices.Contains(allowed, ToAPI):
		case fallback != nil:
			api = append(api, *fallback)
		default:
			if api, err = resources.KubeAPIAddresses.Invoke(s, resources.KubeQuery{Cluster: contract.Get(r, targetOf(cluster))}); err != nil {
				return nil, err
			}
		}
		rules, err := plainRules(allowed, api)
		return []member{networkPolicyKind.member(namespace, name, fields{"spec": fields{"podSelector": pods, "policyTypes": []string{"Egress"}, "egress": rules}})}, err
	})}
}

const dnsPort = 53

func ciliumRules(allowed []Destination) []fields {
	rules := []fields{{"toEntities": []string{"all"}, "toPorts": []fields{{"ports": []fields{{"port": strconv.Itoa(dnsPort), "protocol": "ANY"}}}}}}
	if slices.Contains(allowed, ToAPI) {
		rules = append(rules, fields{"toEntities": []string{"kube-apiserver"}})
	}
	if slices.Contains(allowed, ToPods) {
		rules = append(rules, fields{"toEndpoints": []fields{{"matchExpressions": []fields{{"key": "k8s:io.kubernetes.pod.namespace", "operator": "Exists"}}}}})
	}
	if slices.Contains(allowed, ToInternet) {
		rules = append(rules, fields{"toCIDRSet": publicRanges})
	}
	return rules
}

func plainRules(allowed []Destination, api []entities.KubeAPIAccess) ([]fields, error) {
	rules := []fields{{"ports": []fields{{"port": dnsPort, "protocol": "UDP"}, {"port": dnsPort, "protocol": "TCP"}}}}
	for _, address := range api {
		host, err := entities.ParseL3Endpoint(address.ServerIP)
		if err != nil {
			return nil, err
		}
		cidr, err := host.CIDR()
		if err != nil {
			return nil, err
		}
		rules = append(rules, fields{"to": []fields{{"ipBlock": fields{"cidr": cidr}}}, "ports": []fields{{"port": address.ServerPort, "protocol": "TCP"}}})
	}
	if slices.Contains(allowed, ToPods) {
		rules = append(rules, fields{"to": []fields{{"namespaceSelector": fields{}}}})
	}
	if slices.Contains(allowed, ToInternet) {
		rules = append(rules, fields{"to": []fields{{"ipBlock": publicRanges[0]}, {"ipBlock": publicRanges[1]}}})
	}
	return rules, nil
}
