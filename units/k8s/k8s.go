// Package k8s holds the units that describe and name a Kubernetes cluster. They create nothing in it.
package k8s

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "Kubernetes"}

// Units lists the package's units.
var Units = []contract.Unit{
	existingCluster,
	clusterPatch,
	clusterDNS,
}
