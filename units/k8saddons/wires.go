package k8saddons

import (
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

type (
	clusterWire = contract.Wire[entities.K8sCluster]
	text        = contract.Wire[string]
)

// Units read a cluster field by field, since its addresses are unknown in the preview of an approval.

func idOf(cluster clusterWire) text {
	return contract.Field(cluster, func(c *entities.K8sCluster) *string { return &c.ID })
}

func kubeconfigField(c *entities.K8sCluster) *string { return &c.Kubeconfig }

func quirksOf(cluster clusterWire) contract.Wire[entities.Quirks] {
	return contract.Field(cluster, func(c *entities.K8sCluster) *entities.Quirks { return &c.Quirks })
}

func targetOf(cluster clusterWire) contract.Wire[resources.KubeTarget] {
	return contract.With(contract.Known(resources.KubeTarget{}),
		contract.Set(func(t *resources.KubeTarget) *string { return &t.ID }, idOf(cluster)),
		contract.Set(func(t *resources.KubeTarget) *string { return &t.Kubeconfig }, contract.Field(cluster, kubeconfigField)),
	)
}

// sameCluster returns the first id, or fails if the inputs of those names are in different clusters.
func sameCluster(first string, id text, second string, other text) text {
	return contract.Derive(func(r *contract.Reader) (string, error) {
		a, b := contract.Get(r, id), contract.Get(r, other)
		if a != b {
			return "", fmt.Errorf("%s is in the cluster %s, and %s in the cluster %s", first, a, second, b)
		}
		return a, nil
	})
}

// missing is an output that these args do not produce. It fails only a run that uses it.
func missing[T any](reason string) contract.Wire[T] {
	return contract.Derive(func(*contract.Reader) (none T, err error) { return none, contract.Missing(errors.New(reason)) })
}

// parsed returns an arg in its canonical form.
func parsed(arg pulumix.Input[string], parse func(string) (string, error)) text {
	return contract.Derive(func(r *contract.Reader) (string, error) { return parse(contract.Get(r, arg)) })
}

func suffixed(name text, suffix string) text {
	return parsed(name, func(name string) (string, error) { return name + suffix, nil })
}
