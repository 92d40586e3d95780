// Package cloudflare holds the unit that leads to zones at Cloudflare.
package cloudflare

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "DNS"}

// Units lists the package's units.
var Units = []contract.Unit{connection}
