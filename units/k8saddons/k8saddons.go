// Package k8saddons holds the units that create things in a Kubernetes cluster, from CRDs to a served application.
//
// Objects are plain maps, registered under their type tokens. The typed packages of pulumi-kubernetes would add to the
// start of every run of the plugins, whether or not its graph has one of these units.
package k8saddons

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

var family = contract.Family{Package: resources.Package, Category: "Kubernetes"}

// Units lists the package's units.
var Units = []contract.Unit{
	gatewayAPI,
	certManager,
	dns01Issuer,
	traefikGateway,
	existingGateway,
	accessPoint,
	workload,
	route,
	access,
}
