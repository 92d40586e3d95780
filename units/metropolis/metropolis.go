// Package metropolis holds the units that manage a Metropolis cluster and its nodes.
package metropolis

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "Metropolis"}

// Units lists the package's units.
var Units = []contract.Unit{
	existingCluster, nodeApproval, nodeSelector,
	nodePool, kubernetes, osUpdate, nodeRemoval,
	bootstrap, ownership, joinParameters,
}
