// Package workload generates the stacks that the benchmarks deploy, in a form that every interface can run.
package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/metrostate-io/metrostate/entities"
)

// A Unit is an entry of a graph. Each comes after those that it is wired to.
type Unit struct {
	Name    string            `json:"-"`
	Type    string            `json:"type"`
	Args    Args              `json:"args,omitzero"`
	Secrets map[string]string `json:"secrets,omitzero"`
	// Inputs maps each input to one output, as unit.port.
	Inputs map[string]string `json:"inputs,omitzero"`
}

// Args are those that any unit of a workload has.
type Args struct {
	NodeIDs   []string           `json:"nodeIds,omitzero"`
	Labels    map[string]string  `json:"labels,omitzero"`
	Roles     []entities.Role    `json:"roles,omitzero"`
	Server    string             `json:"server,omitzero"`
	Zone      string             `json:"zone,omitzero"`
	KeyName   string             `json:"keyName,omitzero"`
	FQDN      string             `json:"fqdn,omitzero"`
	Values    []string           `json:"values,omitzero"`
	PatchMode entities.PatchMode `json:"patchMode,omitzero"`
	Endpoint  string             `json:"endpoint,omitzero"`
}

// KeyVariable holds the secret of a [Zone]'s key.
const KeyVariable = "SANDBOX_TSIG_SECRET"

// A Zone is a DNS zone that takes updates.
type Zone struct{ Server, Name, KeyName string }

func (z Zone) unit() Unit {
	return Unit{
		Name: "zone", Type: "dns.rfc2136", Args: Args{Server: z.Server, Zone: z.Name, KeyName: z.KeyName},
		Secrets: map[string]string{"keySecret": "${env:" + KeyVariable + "}"},
	}
}

// record is a record set named after its unit.
func (z Zone) record(name string, args Args, endpoints string) Unit {
	args.FQDN = name + "." + z.Name
	inputs := map[string]string{"dnsProviders": "zone.dnsProvider"}
	if endpoints != "" {
		inputs["l3Endpoints"] = endpoints
	}
	return Unit{Name: name, Type: "dns.record-set", Args: args, Inputs: inputs}
}

var cluster = Unit{Name: "prod", Type: "metropolis.existing-cluster"}

// Rack is the label of the nodes in a rack.
func Rack(number int) map[string]string { return map[string]string{"rack": strconv.Itoa(number)} }

func selector(rack int, cluster string) Unit {
	return Unit{
		Name: fmt.Sprint("select-", rack), Type: "metropolis.node-selector",
		Args: Args{Labels: Rack(rack)}, Inputs: map[string]string{"cluster": cluster + ".cluster"},
	}
}

// PoolLabels are what every pool gives its nodes, beside the worker role.
var PoolLabels = map[string]string{"zone": "a"}

func pool(name, cluster, nodes string) Unit {
	return Unit{
		Name: name, Type: "metropolis.node-pool",
		Args:   Args{Roles: []entities.Role{entities.KubernetesWorker}, Labels: PoolLabels},
		Inputs: map[string]string{"cluster": cluster + ".cluster", "nodes": nodes + ".nodes"},
	}
}

// Approval approves nodes.
func Approval(nodeIDs []string) []Unit {
	return []Unit{cluster, {
		Name: "approval", Type: "metropolis.node-approval", Args: Args{NodeIDs: nodeIDs}, Inputs: map[string]string{"cluster": "prod.cluster"},
	}}
}

// Pools gives the nodes of each rack a role and a label.
func Pools(racks int) []Unit {
	units := []Unit{cluster}
	for rack := range racks {
		picked := selector(rack, "prod")
		units = append(units, picked, pool(fmt.Sprint("pool-", rack), "prod", picked.Name))
	}
	return units
}

// Fleet approves nodes, gives them a role and a label, and names those of each rack as rack-N.
func Fleet(z Zone, nodeIDs []string, racks int) []Unit {
	units := append(Approval(nodeIDs), z.unit(), pool("pool", "approval", "approval"))
	for rack := range racks {
		picked := selector(rack, "pool")
		units = append(units, picked, z.record(fmt.Sprint("rack-", rack), Args{}, picked.Name+".endpoints"))
	}
	return units
}

// Mixed is a cluster and a zone, then racks with a pool and a name, services with a name, and plain records, in a random
// order until there are so many units. It also returns how many racks the cluster must have.
func Mixed(random *rand.Rand, z Zone, count int) (units []Unit, racks int) {
	for units = []Unit{cluster, z.unit()}; len(units) < count; {
		switch name := fmt.Sprint("u", len(units)); random.IntN(3) {
		case 0:
			picked := selector(racks, "prod")
			units = append(units, picked, pool(name+"-pool", "prod", picked.Name), z.record(name, Args{}, picked.Name+".endpoints"))
			racks++
		case 1:
			units = append(units,
				Unit{Name: name + "-host", Type: "network.l3-endpoint", Args: Args{Endpoint: Addresses(random, 1)[0]}},
				Unit{Name: name + "-filter", Type: "network.endpoint-filter", Inputs: map[string]string{"l3Endpoints": name + "-host.endpoint"}},
				z.record(name, Args{}, name+"-filter.l3Endpoints"))
		default:
			units = append(units, z.record(name, Args{Values: Addresses(random, 1+random.IntN(4))}, ""))
		}
	}
	return units[:count], racks
}

// Records publishes each list of addresses as name-N.
func Records(z Zone, addresses [][]string) []Unit {
	units := []Unit{z.unit()}
	for i, values := range addresses {
		units = append(units, z.record(fmt.Sprint("name-", i), Args{Values: values}, ""))
	}
	return units
}

// Chain starts from a host, and makes each of the names link-FIRST to link-LAST stand for the one before it.
func Chain(z Zone, host string, first, last int) []Unit {
	units, previous := []Unit{z.unit(), {Name: "start", Type: "network.l3-endpoint", Args: Args{Endpoint: host}}}, "start.endpoint"
	for link := first; link <= last; link++ {
		name := fmt.Sprint("link-", link)
		units, previous = append(units, z.record(name, Args{PatchMode: entities.Replace}, previous)), name+".l3Endpoints"
	}
	return units
}

// Addresses returns distinct private addresses. They are published, and never dialled.
func Addresses(random *rand.Rand, count int) (addresses []string) {
	network := random.IntN(256)
	for i := range count {
		addresses = append(addresses, fmt.Sprintf("10.%d.%d.%d", network, i/25, i%25*10+1+random.IntN(10)))
	}
	return addresses
}
