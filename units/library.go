// Package units is the library of metrostate's own units. Go programs import the families below it.
package units

import (
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/units/cloudflare"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/k8s"
	"github.com/metrostate-io/metrostate/units/k8saddons"
	"github.com/metrostate-io/metrostate/units/metropolis"
	"github.com/metrostate-io/metrostate/units/mullvad"
	"github.com/metrostate-io/metrostate/units/network"
	"github.com/metrostate-io/metrostate/units/wireguard"
)

// version is that of the library and its three programs. A build can set it with the linker's -X flag.
var version = "0.1.0"

// Library holds every unit, and what the plugin serves for them.
var Library = &contract.Library{
	Name:       resources.Package,
	Version:    version,
	Units:      slices.Concat(metropolis.Units, k8s.Units, k8saddons.Units, dns.Units, cloudflare.Units, network.Units, wireguard.Units, mullvad.Units),
	Operations: resources.All,
	Attend:     kubeobjects.GuardCopies,
}
