// Package wireguard holds the units that describe WireGuard networks and interfaces.
package wireguard

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "VPN"}

// Units lists the package's units.
var Units = []contract.Unit{network, config}
