// Package dns holds the units that publish DNS names.
package dns

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "DNS"}

// Units lists the package's units.
var Units = []contract.Unit{
	rfc2136Zone,
	recordSet,
}
