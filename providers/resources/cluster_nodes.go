package resources

import (
	"context"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
)

// A View is a cluster at one point of a run.
type View struct {
	Connection entities.MetropolisConnection `json:"connection"`
	// Revision is that of the last resource to have changed the cluster.
	Revision     string   `json:"revision"`
	OutOfService []string `json:"outOfService"`
}

// ViewOf returns the view of the cluster on a wire.
func ViewOf(cluster entities.MetropolisCluster) View {
	return View{cluster.Connection, cluster.Revision, cluster.OutOfService}
}

func (v View) read(ctx context.Context, call *contract.Call) (*fleet.Fleet, fleet.Nodes, error) {
	f, err := connect(call, v.Connection)
	if err != nil {
		return nil, nil, err
	}
	if !call.Witness(v.Revision) {
		f.Forget()
	}
	nodes, err := arrivalsOf(call).settled(ctx, f)
	return f, nodes, err
}

// NodeQuery asks for some nodes of a cluster.
type NodeQuery struct {
	View
	fleet.Selector
}

// NodeList is the answer to a NodeQuery.
type NodeList struct {
	Nodes []entities.Node `json:"nodes"`
	// Joining holds the ids of the nodes whose address and version a preview cannot tell.
	Joining map[string]bool `json:"joining"`
	// Updating holds the ids of the nodes whose exact version a preview cannot tell.
	Updating map[string]bool `json:"updating"`
	// Absent holds the ids that were listed and that the cluster does not know.
	Absent []string `json:"absent"`
}

// ClusterNodes reads the nodes that a selector picks, sorted by id.
var ClusterNodes = &contract.Lookup[NodeQuery, NodeList]{
	Token: Package + ":metropolis:getNodes",
	Read: func(ctx context.Context, call *contract.Call, query NodeQuery) (list NodeList, err error) {
		_, nodes, err := query.read(ctx, call)
		if err != nil {
			return list, err
		}
		nodes, list.Absent, err = nodes.Select(query.Selector)
		list.Joining, list.Updating = map[string]bool{}, map[string]bool{}
		for _, node := range nodes {
			list.Nodes = append(list.Nodes, node.Node)
			if node.Joining {
				list.Joining[node.ID] = true
			}
			if node.Updating {
				list.Updating[node.ID] = true
			}
		}
		return list, err
	},
}

// Addresses are those that the nodes in service report, in the order of the nodes' ids.
type Addresses struct {
	Reported []string `json:"reported"`
	// Workers are those of the Kubernetes workers, the only nodes that answer for a service.
	Workers []string `json:"workers"`
	// Lacking holds the ids of the nodes that report none.
	Lacking []string `json:"lacking"`
	// Incomplete says that nodes are joining whose addresses a preview cannot tell.
	Incomplete bool `json:"incomplete"`
}

// ClusterAddresses reads the nodes' addresses. Health plays no part: it flickers, and is unknown after an election.
var ClusterAddresses = &contract.Lookup[View, Addresses]{
	Token: Package + ":metropolis:getAddresses",
	Read: func(ctx context.Context, call *contract.Call, view View) (found Addresses, err error) {
		_, nodes, err := view.read(ctx, call)
		for _, node := range nodes.InService(view.OutOfService) {
			found.Reported = append(found.Reported, entities.Hosts(node.Endpoints)...)
			if node.HasRole(entities.KubernetesWorker) {
				found.Workers = append(found.Workers, entities.Hosts(node.Endpoints)...)
			}
			found.Incomplete = found.Incomplete || node.Joining
			if len(node.Endpoints) == 0 && !node.Joining {
				found.Lacking = append(found.Lacking, node.ID)
			}
		}
		return found, err
	},
}
