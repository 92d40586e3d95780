// Package network holds the units that make and filter endpoints.
package network

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "Network"}

// Units lists the package's units.
var Units = []contract.Unit{
	l3Endpoint,
	l4Endpoint,
	endpointFilter,
}
