package prometheus

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

// NodeTargetsArgs are the settings of [NodeTargets].
type NodeTargetsArgs struct {
	// Path is the JSON file to write.
	Path pulumix.Input[string] `unit:"path"`
	// Port is where the nodes serve their metrics.
	Port pulumix.Input[int] `unit:"port" default:"7840" min:"1" max:"65535"`

	// Cluster is the cluster whose nodes to scrape.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
}

// NodeTargets lists the nodes that are up in a file that Prometheus watches.
type NodeTargets struct {
	pulumi.ResourceState
	// Targets is the file, once it has been written.
	Targets contract.Wire[Targets] `unit:"targets"`
	// Endpoints are the hosts that are scraped.
	Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"endpoints"`
}

var nodeTargets = contract.Define(family, contract.Definition[NodeTargetsArgs, NodeTargets]{
	ID:    "prometheus.node-targets",
	Title: "Node Targets",
	Icon:  "simple-icons:prometheus",
	Check: func(c *contract.Checker) { contract.Check(c, "path", checkPath) },
	Build: func(s *contract.Scope, args *NodeTargetsArgs, out *NodeTargets) error {
		nodes, err := metropolis.NewNodeSelector(s.Context(), s.Name(), &metropolis.NodeSelectorArgs{Cluster: args.Cluster}, s.Parent())
		if err != nil {
			return err
		}
		addresses := contract.Derive(func(r *contract.Reader) (addresses []string, err error) {
			port := strconv.Itoa(contract.Get(r, args.Port))
			for _, endpoint := range contract.Get(r, nodes.Endpoints) {
				addresses = append(addresses, net.JoinHostPort(endpoint.Host(), port))
			}
			return addresses, nil
		})
		// Set field by field, the path is known in a preview that cannot tell the addresses.
		targets := contract.With(contract.Known(Targets{}),
			contract.Set(func(t *Targets) *string { return &t.Path }, args.Path),
			contract.Set(func(t *Targets) *[]string { return &t.Addresses }, addresses))
		written, err := targetsFile.Register(s, targets)
		out.Targets, out.Endpoints = contract.After(targets, written), nodes.Endpoints
		return err
	},
})

func checkPath(path string) error {
	if !strings.HasSuffix(path, ".json") {
		return fmt.Errorf("%q must end in .json, or Prometheus will not read it as JSON", path)
	}
	return nil
}
