package resources

import (
	"context"
	"fmt"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/metrostate-io/metrostate/contract"
)

// nameClaims maps each name that this run's program publishes, with its provider, to the resource that does.
type nameClaims struct{ sync.Map }

func claimsOf(call *contract.Call) *nameClaims {
	claims, _ := contract.Shared(call, "", func(context.Context) (*nameClaims, error) { return new(nameClaims), nil })
	return claims
}

func (h Holding) claimKey() [2]string { return [2]string{h.Provider.ID, h.Names[0]} }

// claimNames refuses a name that two units publish, which no look at the zone would show before one has won.
func claimNames(call *contract.Call, in DNSInputs) error {
	for _, h := range in.holdings() {
		if first, _ := claimsOf(call).LoadOrStore(h.claimKey(), call.URN); first != call.URN {
			return fmt.Errorf("the units %q and %q both publish %s; a name belongs to one unit, whatever the types of its records",
				first.(resource.URN).Name(), call.URN.Name(), h.Names[0])
		}
	}
	return nil
}

// keepClaimedNames stops the deletion of a name that another unit wants and was refused, as after a rename
// without renamedFrom in a run that goes on past errors.
func keepClaimedNames(call *contract.Call, in DNSInputs) error {
	for _, h := range in.holdings() {
		if other, ok := claimsOf(call).Load(h.claimKey()); ok && other != call.URN {
			return fmt.Errorf("%s is kept, as the unit %q still wants it", h.Names[0], other.(resource.URN).Name())
		}
	}
	return nil
}

// runClusters holds the CA of each Metropolis cluster of this run by its Kubernetes id, and those that the user has named.
type runClusters struct{ named, byKubernetesID sync.Map }

func runClustersOf(call *contract.Call) *runClusters {
	clusters, _ := contract.Shared(call, "", func(context.Context) (*runClusters, error) { return new(runClusters), nil })
	return clusters
}

// guardCluster refuses to point published names at another Metropolis cluster that the user has not named.
// ClusterTrust refuses that first, but its memory goes with its unit's name, and a targeted update skips it.
func guardCluster(call *contract.Call, req dnsRequest) error {
	if req.Previous == nil || req.Previous.Cluster == "" || req.Previous.Cluster == req.Inputs.Cluster {
		return nil
	}
	clusters := runClustersOf(call)
	fingerprint, isMetropolis := clusters.byKubernetesID.Load(req.Inputs.Cluster)
	if _, named := clusters.named.Load(fingerprint); !isMetropolis || named {
		return nil
	}
	return contract.Refuse(fmt.Errorf("the names were published for a different cluster. If they are to move, set caFingerprint: %s", fingerprint))
}
