package metropolis

import (
	"errors"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/units/k8s"
)

// ClusterOutputs are the outputs of every unit that describes or changes a Metropolis cluster.
type ClusterOutputs struct {
	// Cluster is the Metropolis cluster, after this unit's own change.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
	k8s.ClusterOutputs
}

type clusterWire = contract.Wire[entities.MetropolisCluster]

func connectionField(c *entities.MetropolisCluster) *entities.MetropolisConnection {
	return &c.Connection
}
func revisionField(c *entities.MetropolisCluster) *string        { return &c.Revision }
func outOfServiceField(c *entities.MetropolisCluster) *[]string  { return &c.OutOfService }
func externalIPsField(c *entities.MetropolisCluster) *[]string   { return &c.ExternalIPs }
func quirksField(c *entities.MetropolisCluster) *entities.Quirks { return &c.Quirks }

// changedBy returns the cluster as a resource leaves it. Its revision is unknown in a preview that cannot tell
// the outcome of that resource, or of any before it.
func changedBy(cluster clusterWire, revision contract.Wire[string]) clusterWire {
	return contract.With(cluster, contract.Set(revisionField, contract.Derive(func(r *contract.Reader) (string, error) {
		own := contract.Get(r, revision)
		contract.Get(r, contract.Field(cluster, revisionField))
		return own, nil
	})))
}

// outputsOf describes a cluster as it is now or, in a preview, as it will be.
func outputsOf(s *contract.Scope, cluster clusterWire) ClusterOutputs {
	if !s.Used("k8sCluster", "endpoints", "apiEndpoints") {
		return ClusterOutputs{Cluster: cluster}
	}
	// This reads no field that a pending change makes unknown: the Kubernetes cluster stays the same one.
	kubernetes := contract.Derive(func(r *contract.Reader) (resources.Kubernetes, error) {
		contract.Get(r, contract.Field(cluster, connectionField))
		c, _ := contract.Peek(r, cluster)
		return resources.ClusterKubernetes.Invoke(s, resources.KubernetesQuery{View: resources.ViewOf(c), Name: c.Name})
	})
	identity := contract.Derive(func(r *contract.Reader) (entities.K8sCluster, error) {
		found := contract.Get(r, kubernetes)
		if found.Problem != "" {
			return entities.K8sCluster{}, contract.Missing(errors.New(found.Problem))
		}
		c, _ := contract.Peek(r, cluster)
		return entities.K8sCluster{ID: found.ID, Name: c.Name, CNI: found.CNI, Kubeconfig: found.Kubeconfig}, nil
	})
	apiEndpoints := contract.DeriveWire(func(r *contract.Reader) (contract.Wire[[]entities.L4Endpoint], error) {
		if found := contract.Get(r, kubernetes); !found.Incomplete {
			return contract.Known(found.APIEndpoints), nil
		}
		return contract.Unknown[[]entities.L4Endpoint](), nil
	})
	addresses := addressesOf(s, cluster)
	return ClusterOutputs{cluster, k8s.Exposed(identity,
		contract.Field(addresses, func(a *nodeAddresses) *[]string { return &a.All }),
		contract.Field(addresses, func(a *nodeAddresses) *[]string { return &a.Workers }),
		apiEndpoints, contract.Field(cluster, quirksField))}
}

// nodeAddresses are the addresses that the policy admits.
type nodeAddresses struct {
	All     []string `json:"all"`
	Workers []string `json:"workers"`
}

func addressesOf(s *contract.Scope, cluster clusterWire) contract.Wire[nodeAddresses] {
	return contract.DeriveWire(func(r *contract.Reader) (none contract.Wire[nodeAddresses], err error) {
		if given := contract.Get(r, contract.Field(cluster, externalIPsField)); given != nil {
			return contract.Known(nodeAddresses{given, given}), nil
		}
		c := contract.Get(r, cluster)
		found, err := resources.ClusterAddresses.Invoke(s, resources.ViewOf(c))
		if err != nil || found.Incomplete {
			return contract.Unknown[nodeAddresses](), err
		}
		if len(found.Lacking) > 0 {
			return none, contract.Missing(noAddressError(found.Lacking))
		}
		admitted := func(reported []string) []string {
			nodes := make([][]entities.NodeAddress, len(reported))
			for i, address := range reported {
				nodes[i] = []entities.NodeAddress{{Type: "InternalIP", Address: address}}
			}
			return entities.DetectExternalIPs(nodes, c.InternalIPsPolicy)
		}
		return contract.Known(nodeAddresses{admitted(found.Reported), admitted(found.Workers)}), nil
	})
}

// noAddressError stands in for a list of endpoints that would silently lack some nodes, and take their DNS records away.
func noAddressError(ids []string) error {
	return fmt.Errorf("the cluster's endpoints cannot be told, as these nodes are up and report no address: %s. "+
		"Run again once they do, or list them in outOfService", fleet.ListIDs(ids))
}
