// Package k8saddons holds the units that create things in a Kubernetes cluster, from CRDs to a served application.
//
// Objects are plain maps, registered under their type tokens. The typed packages of pulumi-kubernetes would add to the
// start of every run of the plugins, whether or not its graph has one of these units.
package k8saddons

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "Kubernetes"}

// Units lists the package's units.
var Units = []contract.Unit{
	gatewayAPI,
	certManager,
	dns01Issuer,
	traefikGateway,
	existingGateway,
	accessPoint,
	workload,
	route,
	access,
}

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

// longestName leaves room for what Kubernetes appends to the name of a stateful set.
const longestName = 52

// parseName reads a name that suits every kind of object, services included.
func parseName(given string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(given))
	if len(validation.IsDNS1035Label(name)) > 0 || len(name) > longestName {
		return "", fmt.Errorf("%q must be at most %d letters, digits and inner hyphens, starting with a letter", given, longestName)
	}
	return name, nil
}

func parseNamespace(given string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(given))
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q must be at most 63 letters, digits and inner hyphens", given)
	}
	return name, nil
}

// parseWord reads what must be one word, such as an image or the name of someone else's object.
func parseWord(given string) (string, error) {
	words := strings.Fields(given)
	if len(words) != 1 {
		return "", fmt.Errorf("%q must be one word", given)
	}
	return words[0], nil
}

// parseObjectName reads the name of an object that someone else made.
func parseObjectName(given string) (string, error) {
	name, err := parseWord(given)
	if err != nil || strings.ContainsAny(name, "/%?#") || strings.Trim(name, ".") == "" {
		return "", fmt.Errorf("%q is not the name of a Kubernetes object", given)
	}
	return name, nil
}

func parseTimeout(given string) (time.Duration, error) {
	timeout, err := time.ParseDuration(strings.TrimSpace(given))
	if err != nil || timeout < time.Second {
		return 0, fmt.Errorf("%q must be at least a second, with its unit, such as 90s or 10m", given)
	}
	return timeout, nil
}

func getTimeout(r *contract.Reader, arg pulumix.Input[string]) time.Duration {
	timeout, _ := parseTimeout(contract.Get(r, arg)) // Check has seen it parse.
	return timeout
}
