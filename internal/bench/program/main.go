// Command program is a Pulumi program in Go that deploys the workload in units.gob through the typed constructors.
package main

import (
	"encoding/gob"
	"fmt"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/bench/host"
	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/metropolis"
	"github.com/metrostate-io/metrostate/units/network"
)

func main() { host.Main(deploy, nil) }

func deploy(ctx *pulumi.Context) error {
	file, err := os.Open("units.gob")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var units []workload.Unit
	if err := gob.NewDecoder(file).Decode(&units); err != nil {
		return err
	}
	w := wires{
		clusters:  map[string]contract.Wire[entities.MetropolisCluster]{},
		nodes:     map[string]contract.Wire[[]entities.Node]{},
		endpoints: map[string]contract.Wire[[]entities.L3Endpoint]{},
	}
	for _, u := range units {
		if err := w.add(ctx, u); err != nil {
			return err
		}
	}
	return nil
}

// wires holds the outputs so far, by unit.port.
type wires struct {
	clusters  map[string]contract.Wire[entities.MetropolisCluster]
	nodes     map[string]contract.Wire[[]entities.Node]
	endpoints map[string]contract.Wire[[]entities.L3Endpoint]
	zones     contract.Wire[[]entities.DNSProvider]
}

func (w *wires) add(ctx *pulumi.Context, u workload.Unit) error {
	cluster, nodes, endpoints := w.clusters[u.Inputs["cluster"]], w.nodes[u.Inputs["nodes"]], w.endpoints[u.Inputs["l3Endpoints"]]
	switch u.Type {
	case "metropolis.existing-cluster":
		unit, err := metropolis.NewExistingCluster(ctx, u.Name, nil)
		return then(err, func() { w.clusters[u.Name+".cluster"] = unit.Cluster })
	case "metropolis.node-approval":
		unit, err := metropolis.NewNodeApproval(ctx, u.Name, &metropolis.NodeApprovalArgs{Cluster: cluster, NodeIDs: pulumix.Val(u.Args.NodeIDs)})
		return then(err, func() { w.clusters[u.Name+".cluster"], w.nodes[u.Name+".nodes"] = unit.Cluster, unit.Nodes })
	case "metropolis.node-selector":
		unit, err := metropolis.NewNodeSelector(ctx, u.Name, &metropolis.NodeSelectorArgs{Cluster: cluster, Labels: pulumix.Val(u.Args.Labels)})
		return then(err, func() { w.nodes[u.Name+".nodes"], w.endpoints[u.Name+".endpoints"] = unit.Nodes, unit.Endpoints })
	case "metropolis.node-pool":
		unit, err := metropolis.NewNodePool(ctx, u.Name, &metropolis.NodePoolArgs{
			Cluster: cluster, Nodes: nodes, Roles: pulumix.Val(u.Args.Roles), Labels: pulumix.Val(u.Args.Labels),
		})
		return then(err, func() { w.clusters[u.Name+".cluster"] = unit.Cluster })
	case "network.l3-endpoint":
		unit, err := network.NewL3Endpoint(ctx, u.Name, &network.L3EndpointArgs{Endpoint: pulumi.String(u.Args.Endpoint)})
		return then(err, func() { w.endpoints[u.Name+".endpoint"] = contract.List(unit.Endpoint) })
	case "network.endpoint-filter":
		unit, err := network.NewEndpointFilter(ctx, u.Name, &network.EndpointFilterArgs{L3Endpoints: endpoints})
		return then(err, func() { w.endpoints[u.Name+".l3Endpoints"] = unit.L3Endpoints })
	case "dns.rfc2136":
		unit, err := dns.NewRFC2136(ctx, u.Name, &dns.RFC2136Args{
			Server: pulumi.String(u.Args.Server), Zone: pulumi.String(u.Args.Zone),
			KeyName: pulumi.String(u.Args.KeyName), KeySecret: contract.Env(workload.KeyVariable),
		})
		return then(err, func() { w.zones = contract.List(unit.DNSProvider) })
	case "dns.record-set":
		args := &dns.RecordSetArgs{FQDN: pulumi.String(u.Args.FQDN), DNSProviders: w.zones, L3Endpoints: endpoints}
		if u.Args.Values != nil {
			args.Values = pulumix.Val(u.Args.Values)
		}
		if u.Args.PatchMode != "" {
			args.PatchMode = pulumix.Val(u.Args.PatchMode)
		}
		unit, err := dns.NewRecordSet(ctx, u.Name, args)
		return then(err, func() { w.endpoints[u.Name+".l3Endpoints"] = unit.L3Endpoints })
	}
	return fmt.Errorf("no workload has a unit of type %s", u.Type)
}

func then(err error, keep func()) error {
	if err == nil {
		keep()
	}
	return err
}
