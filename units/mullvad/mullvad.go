// Package mullvad holds the unit that finds a Mullvad relay.
package mullvad

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "VPN"}

// Units lists the package's units.
var Units = []contract.Unit{peer}
