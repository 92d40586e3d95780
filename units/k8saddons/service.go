package k8saddons

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// selector picks the pods of the workload of a name.
func selector(name any) fields {
	return fields{"app.kubernetes.io/name": name, "app.kubernetes.io/managed-by": "metrostate"}
}

// An exposure is how a service is reached from outside the cluster, if it is.
type exposure struct {
	serviceType text
	// addresses are the service's external IPs.
	addresses contract.Wire[[]entities.L3Endpoint]
}

const clusterIP = "ClusterIP"

// expose follows the cluster's quirk: a load balancer, or else a node port that also answers on the external IPs.
func (s *site) expose(external pulumix.Input[bool]) (e exposure) {
	cluster := s.cluster
	e.serviceType = contract.Derive(func(r *contract.Reader) (string, error) {
		switch {
		case !contract.Get(r, external):
			return clusterIP, nil
		case contract.Get(r, quirksOf(cluster)).ExternalServiceType == entities.LoadBalancer:
			return string(entities.LoadBalancer), nil
		}
		return string(entities.NodePort), nil
	})
	e.addresses = contract.Derive(func(r *contract.Reader) ([]entities.L3Endpoint, error) {
		if contract.Get(r, e.serviceType) != string(entities.NodePort) {
			return nil, nil
		}
		all, err := parseHosts(contract.Get(r, contract.Field(cluster, func(c *entities.K8sCluster) *[]string { return &c.ExternalIPs })))
		// Kubernetes takes no loopback or link-local address.
		usable := entities.FilterEndpoints(all, []entities.Visibility{entities.Public, entities.External})
		if err == nil && len(usable) == 0 {
			err = errors.New("the cluster has no external IP, other than loopback and link-local ones, on which to expose a service. " +
				"On Metropolis, only workers have one. On the cluster's unit, set externalIps, internalIpsPolicy or the quirk externalServiceType: LoadBalancer")
		}
		return usable, err
	})
	require(s, e.addresses)
	return e
}

// reserve stops the unit, before it writes, if another service has one of these ports on the external IPs.
func (e exposure) reserve(s *site, service object, ports contract.Wire[[]kubeobjects.Port]) {
	target := targetOf(s.cluster)
	require(s, contract.Derive(func(r *contract.Reader) (none struct{}, err error) {
		addresses := entities.Hosts(contract.Get(r, e.addresses))
		if len(addresses) == 0 {
			return none, nil
		}
		return resources.ReservePorts.Invoke(s.Scope, resources.PortsQuery{Cluster: contract.Get(r, target), Exposure: kubeobjects.Exposure{
			Service: service.refs(r, contract.Get(r, s.namespace))[0], Owner: s.owner(), Addresses: addresses, Ports: contract.Get(r, ports),
		}})
	}))
}

func parseHosts(hosts []string) ([]entities.L3Endpoint, error) {
	return entities.PatchEndpoints[entities.L3Endpoint](nil, entities.Replace, hosts, nil)
}

func (e exposure) spec(name text, ports any) fields {
	return fields{"spec": fields{
		"type": e.serviceType, "selector": selector(name), "ports": ports,
		"externalIPs": computed(func(r *contract.Reader) (any, error) {
			if addresses := contract.Get(r, e.addresses); len(addresses) > 0 {
				return entities.Hosts(addresses), nil
			}
			return nil, nil
		}),
	}}
}

// hosts returns where clients outside reach a service that was created.
func (e exposure) hosts(s *site, service object) contract.Wire[[]entities.L3Endpoint] {
	asked := s.query(service)
	return contract.After(contract.DeriveWire(func(r *contract.Reader) (contract.Wire[[]entities.L3Endpoint], error) {
		if contract.Get(r, e.serviceType) != string(entities.LoadBalancer) {
			return e.addresses, nil
		}
		query := contract.Get(r, asked)
		if !s.Context().DryRun() {
			query.Timeout = getTimeout(r, s.timeout)
		}
		found, err := resources.LoadBalancerHosts.Invoke(s.Scope, query)
		if len(found) == 0 {
			return contract.Unknown[[]entities.L3Endpoint](), err
		}
		hosts, err := parseHosts(found)
		return contract.Known(hosts), err
	}), s.done)
}
