// Package resources is the thin Pulumi layer over the other providers: the resources and lookups that units use.
// Their inputs and states are stored in users' stacks, so a json name here is a stored format.
package resources

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
)

// Package is the name of the Pulumi package, and of its plugin.
const Package = "metrostate"

// All lists what the plugin serves.
var All = []contract.Operation{
	StackIsNew, ClusterIdentity, ClusterTrust, ClusterNodes, ClusterAddresses, ClusterKubernetes,
	BootstrapParameters, ClusterOwnership, JoinInvitation, LiveMembers,
	DeclareIntents, NodeApproval, NodePool, OSUpdate, NodeRemoval,
	KubernetesCluster, KubeDefinitions, KubeClaim, ReservePorts, KubeObjectExists, KubeAPIAddresses, LoadBalancerHosts,
	CertManagerChart, CertManagerReady, TokenKubeconfig, ResolvedSecret,
	PublishedVisibility, ReadAhead, DNSRecords, CloudflareZones,
	MullvadRelay, WireGuardConfig,
}

// EnvAbandon lists, separated by commas, the DNS zones and cluster ids that are gone for good.
// What a stack keeps there is dropped from the state without being removed.
const EnvAbandon = "METROSTATE_ABANDON"

func abandoned(target string) bool {
	return slices.ContainsFunc(strings.Split(os.Getenv(EnvAbandon), ","), func(listed string) bool {
		return strings.EqualFold(strings.TrimSuffix(strings.TrimSpace(listed), "."), target)
	})
}

// offerAbandon adds the way out to the error of a removal that could not reach its target.
func offerAbandon(target string, err error) error {
	return fmt.Errorf("%w\nIf it is gone for good, run again with %s=%s to forget what this stack keeps there", err, EnvAbandon, target)
}

// droppedKeys returns, sorted, the keys that the first map has and the second lacks.
func droppedKeys[V any](before, after map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool {
		_, kept := after[key]
		return kept
	})
}
