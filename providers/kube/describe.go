package kube

import (
	"context"
	"errors"
	"fmt"

	"github.com/metrostate-io/metrostate/entities"
)

// Description is what identifies a cluster.
type Description struct {
	// ID is the UID of the kube-system namespace.
	ID  string
	CNI entities.CNI
}

// Describe identifies the cluster. Only "not found" means that there is no Cilium; any other failure is an error.
func (c *Client) Describe(ctx context.Context) (Description, error) {
	type object struct {
		Metadata struct {
			UID string `json:"uid"`
		} `json:"metadata"`
	}
	namespace, err := Get[object](ctx, c, "/api/v1/namespaces/kube-system")
	if err != nil {
		return Description{}, err
	}
	if namespace.Metadata.UID == "" {
		return Description{}, fmt.Errorf("%s is not a Kubernetes API server: its kube-system namespace has no UID", c.server)
	}
	switch _, err := Get[object](ctx, c, "/apis/apps/v1/namespaces/kube-system/daemonsets/cilium"); {
	case err == nil:
		return Description{namespace.Metadata.UID, entities.Cilium}, nil
	case errors.Is(err, ErrNotFound):
		return Description{namespace.Metadata.UID, entities.OtherCNI}, nil
	default:
		return Description{}, fmt.Errorf("looking for Cilium: %w", err)
	}
}

// NodeAddresses returns the addresses of each node, in the order of their names, for [entities.DetectExternalIPs].
func (c *Client) NodeAddresses(ctx context.Context) ([][]entities.NodeAddress, error) {
	type node struct {
		Status struct {
			Addresses []entities.NodeAddress `json:"addresses"`
		} `json:"status"`
	}
	nodes, err := List[node](ctx, c, "/api/v1/nodes")
	if err != nil {
		return nil, err
	}
	addresses := make([][]entities.NodeAddress, len(nodes))
	for i, n := range nodes {
		addresses[i] = n.Status.Addresses
	}
	return addresses, nil
}
