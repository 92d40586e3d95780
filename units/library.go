// Package units is the library of metrostate's own units. Go programs import the families below it.
package units

import (
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/k8s"
	"github.com/metrostate-io/metrostate/units/metropolis"
	"github.com/metrostate-io/metrostate/units/network"
)

// version is that of the library and its three programs. A build can set it with the linker's -X flag.
var version = "0.1.0"

// Library holds every unit, and what the plugin serves for them.
var Library = &contract.Library{
	Name:       resources.Package,
	Version:    version,
	Units:      slices.Concat(metropolis.Units, k8s.Units, dns.Units, network.Units, addonUnits, serviceUnits),
	Operations: resources.All,
}
