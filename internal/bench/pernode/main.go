// Command pernode is a baseline with one resource for each node. It is a Pulumi program that declares those of
// $SANDBOX_PENDING_NODES, and their provider, which approves each and gives it a role and a label over one connection.
package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/bench/host"
	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

type inputs struct {
	ID string `json:"nodeId"`
}

// A cluster is a connection, and the nodes as they were at the start.
type cluster struct {
	*metropolis.Client
	nodes map[string]entities.Node
}

func connect(ctx context.Context) (c cluster, err error) {
	c.Client, err = metropolis.Connect(ctx, entities.MetropolisConnection{
		Endpoints: strings.Split(os.Getenv("METROPOLIS_ENDPOINTS"), ","), Proxy: os.Getenv("METROPOLIS_PROXY"), ConfigDir: os.Getenv("METROPOLIS_CONFIG_DIR"),
	}, nil)
	if err != nil {
		return c, err
	}
	nodes, err := c.Nodes(ctx, "")
	c.nodes = map[string]entities.Node{}
	for _, node := range nodes {
		c.nodes[node.ID] = node.Node
	}
	return c, err
}

func (c cluster) enrol(ctx context.Context, id string) error {
	if err := c.Approve(ctx, c.nodes[id]); err != nil {
		return err
	}
	_, err := backoff.Retry(ctx, func() (bool, error) {
		return true, c.SetRoles(ctx, id, map[entities.Role]bool{entities.KubernetesWorker: true})
	}, backoff.WithBackOff(backoff.NewConstantBackOff(10*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	if err != nil {
		return err
	}
	return c.SetLabels(ctx, id, workload.PoolLabels, nil)
}

var node = &contract.Resource[inputs, struct{}]{
	Token: "pernode:index:Node",
	Plan: func(_ context.Context, call *contract.Call, req contract.Request[inputs, struct{}]) (contract.Plan[struct{}], error) {
		c, err := contract.Shared(call, "", connect)
		return contract.Plan[struct{}]{
			Steps: []contract.Step{{Text: "enrol " + req.Inputs.ID}},
			Apply: func(ctx context.Context, _ *struct{}) error { return c.enrol(ctx, req.Inputs.ID) },
		}, err
	},
}

func main() {
	host.Main(declare, func() error {
		return contract.Serve(&contract.Library{Name: "pernode", Version: "1.0.0", Operations: []contract.Operation{node}})
	})
}

func declare(ctx *pulumi.Context) error {
	for id := range strings.SplitSeq(os.Getenv("SANDBOX_PENDING_NODES"), ",") {
		if err := ctx.RegisterResource(node.Token, id, pulumi.Map{"nodeId": pulumi.String(id)}, new(pulumi.CustomResourceState)); err != nil {
			return err
		}
	}
	return nil
}
