//go:build unix

package e2e_test

import (
	"context"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/sandbox"
)

func manualWaitingNodes(ctx context.Context, endpoints []string, proxy, configDir string) ([]metropolis.NodeStatus, error) {
	credentials, err := metropolis.LoadCredentials(configDir) // "" is metroctl's directory
	if err != nil {
		return nil, err
	}
	client, err := metropolis.Dial(ctx, metropolis.Config{Endpoints: endpoints, Proxy: proxy, Credentials: credentials})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Nodes(ctx, "node.state == NODE_STATE_NEW")
}

func walkClient(t *testing.T, m *manual) {
	m.next("go").expectIn("e2e/manual_client_test.go")
	box := stacktest.Sandbox(t, sandbox.Options{Pending: 1})
	nodes, err := manualWaitingNodes(t.Context(), box.Endpoints(), box.Proxy(), box.ConfigDir())
	must(t, err)
	if len(nodes) != 1 || nodes[0].ID != box.PendingNodes()[0] {
		t.Errorf("got %v, want the node %s", nodes, box.PendingNodes())
	}

	expectEqual(t, "what else the block runs", m.next("sh").without("cd tools/proto && buf generate").text, "true\n")
	readTextFile(t, testenv.Root(t), "tools/proto/buf.gen.yaml")
}
