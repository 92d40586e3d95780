package resources

import (
	"context"
	"fmt"
	"sync"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
)

// PortsQuery asks for ports of a cluster's external IPs.
type PortsQuery struct {
	Cluster  KubeTarget           `json:"cluster"`
	Exposure kubeobjects.Exposure `json:"exposure"`
}

// ReservePorts fails if a service of the cluster, or another unit of this run, has one of the ports.
// Like [DeclareIntents] it is a lookup, since a refresh must not reserve the ports that units have since given up.
var ReservePorts = &contract.Lookup[PortsQuery, struct{}]{
	Token: Package + ":k8s:reservePorts",
	Read: func(ctx context.Context, call *contract.Call, query PortsQuery) (none struct{}, err error) {
		client, err := query.Cluster.client(call)
		if err != nil {
			return none, err
		}
		// The cluster is asked first, so that a newcomer cannot reserve the port of a service that runs.
		if err := query.Exposure.CheckFree(ctx, client); err != nil {
			return none, err
		}
		reserved, _ := contract.Shared(call, query.Cluster.ID, func(context.Context) (*reservedPorts, error) { return new(reservedPorts), nil })
		return none, reserved.add(query.Exposure)
	},
}

type reservedPorts struct {
	mu        sync.Mutex
	exposures []kubeobjects.Exposure
}

func (r *reservedPorts) add(wanted kubeobjects.Exposure) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.exposures {
		if shared := wanted.Overlap(other); shared != "" && other.Service != wanted.Service {
			return fmt.Errorf("%s and %s both ask for %s, and only one would get its traffic", other.Owner, wanted.Owner, shared)
		}
	}
	r.exposures = append(r.exposures, wanted)
	return nil
}
