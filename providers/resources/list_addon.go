package resources

import "github.com/metrostate-io/metrostate/contract"

var addonOperations = []contract.Operation{
	KubeDefinitions, KubeClaim,
	CertManagerChart, CertManagerReady, KubeObjectExists, LoadBalancerHosts, KubeAPIAddresses, TokenKubeconfig, ResolvedSecret,
}
