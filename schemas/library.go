package schemas

import (
	_ "embed"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/units"
)

//go:embed descriptions.json
var descriptions string

// Library returns [units.Library] with its descriptions, and with the entities that only other libraries may use.
func Library() *contract.Library {
	library := *units.Library
	library.Descriptions = descriptions
	library.Entities = []contract.EntityType{
		contract.EntityOf[entities.DNSProvider](),
		contract.EntityOf[entities.K8sAccessPoint](),
		contract.EntityOf[entities.K8sCluster](),
		contract.EntityOf[entities.K8sDeployment](),
		contract.EntityOf[entities.K8sExposableWorkload](),
		contract.EntityOf[entities.K8sGateway](),
		contract.EntityOf[entities.K8sInterface](),
		contract.EntityOf[entities.K8sPersistentVolumeClaim](),
		contract.EntityOf[entities.K8sService](),
		contract.EntityOf[entities.K8sStatefulSet](),
		contract.EntityOf[entities.K8sTLSIssuer](),
		contract.EntityOf[entities.L3Endpoint](),
		contract.EntityOf[entities.L4Endpoint](),
		contract.EntityOf[entities.MetropolisCluster](),
		contract.EntityOf[entities.Node](),
		contract.EntityOf[entities.WireGuardNetwork](),
		contract.EntityOf[entities.WireGuardPeer](),
	}
	return &library
}
