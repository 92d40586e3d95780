// Regenerate writes the files of package schemas, and docs/units.md. `go generate` runs it in the schemas folder.
package main

import (
	"fmt"
	"os"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/schemas/generate"
	"github.com/metrostate-io/metrostate/units"
)

var options = generate.Options{
	Library:   units.Library,
	Dir:       ".",
	Reference: "../docs/units.md",
	Entities: []generate.Entity{
		generate.EntityOf[entities.DNSProvider](),
		generate.EntityOf[entities.K8sAccessPoint](),
		generate.EntityOf[entities.K8sCluster](),
		generate.EntityOf[entities.K8sDeployment](),
		generate.EntityOf[entities.K8sExposableWorkload](),
		generate.EntityOf[entities.K8sGateway](),
		generate.EntityOf[entities.K8sInterface](),
		generate.EntityOf[entities.K8sPersistentVolumeClaim](),
		generate.EntityOf[entities.K8sService](),
		generate.EntityOf[entities.K8sStatefulSet](),
		generate.EntityOf[entities.K8sTLSIssuer](),
		generate.EntityOf[entities.L3Endpoint](),
		generate.EntityOf[entities.L4Endpoint](),
		generate.EntityOf[entities.MetropolisCluster](),
		generate.EntityOf[entities.Node](),
		generate.EntityOf[entities.WireGuardNetwork](),
		generate.EntityOf[entities.WireGuardPeer](),
	},
}

func main() {
	if err := generate.Write(options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
