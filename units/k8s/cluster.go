package k8s

import (
	"errors"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// ClusterOutputs are the outputs of every unit that describes a Kubernetes cluster.
type ClusterOutputs struct {
	// K8sCluster is the Kubernetes cluster, after this unit's own change.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
	// Endpoints are the hosts through which the cluster is reached.
	Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"endpoints"`
	// APIEndpoints are the addresses of the Kubernetes API.
	APIEndpoints contract.Wire[[]entities.L4Endpoint] `unit:"apiEndpoints"`
}

func endpointsField(c *entities.K8sCluster) *[]entities.L3Endpoint    { return &c.Endpoints }
func apiEndpointsField(c *entities.K8sCluster) *[]entities.L4Endpoint { return &c.APIEndpoints }

// OutputsOf returns the outputs of a cluster that has been given two lists of endpoints.
func OutputsOf(cluster contract.Wire[entities.K8sCluster], endpoints contract.Wire[[]entities.L3Endpoint], apiEndpoints contract.Wire[[]entities.L4Endpoint]) ClusterOutputs {
	return ClusterOutputs{
		K8sCluster:   contract.With(cluster, contract.Set(endpointsField, endpoints), contract.Set(apiEndpointsField, apiEndpoints)),
		Endpoints:    endpoints,
		APIEndpoints: apiEndpoints,
	}
}

// Exposed returns the outputs of a cluster whose endpoints and external IPs are given as text.
func Exposed(
	cluster contract.Wire[entities.K8sCluster], hosts, externalIPs contract.Wire[[]string],
	apiEndpoints contract.Wire[[]entities.L4Endpoint], quirks contract.Wire[entities.Quirks],
) ClusterOutputs {
	parsed := func(r *contract.Reader, texts contract.Wire[[]string]) ([]entities.L3Endpoint, error) {
		return entities.PatchEndpoints[entities.L3Endpoint](nil, entities.Replace, contract.Get(r, texts), nil)
	}
	endpoints := contract.Derive(func(r *contract.Reader) ([]entities.L3Endpoint, error) { return parsed(r, hosts) })
	canonical := contract.Derive(func(r *contract.Reader) ([]string, error) {
		addresses, err := parsed(r, externalIPs)
		return entities.Hosts(addresses), err
	})
	return OutputsOf(contract.With(cluster,
		contract.Set(func(c *entities.K8sCluster) *[]string { return &c.ExternalIPs }, canonical),
		contract.Set(func(c *entities.K8sCluster) *entities.Quirks { return &c.Quirks }, quirks),
	), endpoints, apiEndpoints)
}

// CheckDescription checks the args externalIps, internalIpsPolicy and quirks of a unit that introduces a cluster.
func CheckDescription(c *contract.Checker) {
	contract.CheckText(c, "externalIps", parseIP)
	if c.Given("externalIps") && c.Given("internalIpsPolicy") {
		c.Reject("internalIpsPolicy", "has no effect when externalIps is set")
	}
	contract.Check(c, "quirks", func(q entities.Quirks) error {
		if tun := q.TunDevicePolicy; tun != nil {
			fromPlugin := tun.Type == entities.TunFromPlugin
			if (tun.ResourceName != "") != fromPlugin || (tun.ResourceValue != "") != fromPlugin {
				return errors.New("tunDevicePolicy takes both resourceName and resourceValue with the type plugin, and neither with host")
			}
		}
		if access := q.FallbackKubeAPIAccess; access != nil {
			_, err := parseIP(access.ServerIP)
			return err
		}
		return nil
	})
}

func parseIP(text string) (entities.L3Endpoint, error) {
	e, err := entities.ParseL3Endpoint(text)
	if err == nil && e.Type == entities.Hostname {
		return e, fmt.Errorf("%q is a name, and this must be an IP address", text)
	}
	return e, err
}
