package k8saddons

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// AccessPointArgs are the settings of [AccessPoint].
type AccessPointArgs struct {
	// Gateway takes the traffic.
	Gateway contract.Wire[entities.K8sGateway] `unit:"gateway"`
	// TLSIssuer issues the certificates. It must be in the gateway's cluster.
	TLSIssuer contract.Wire[entities.K8sTLSIssuer] `unit:"tlsIssuer"`
	// DNSProviders publish the names.
	DNSProviders contract.Wire[[]entities.DNSProvider] `unit:"dnsProviders"`
}

// AccessPoint bundles all that an application needs for a route, a certificate and a name. It creates nothing.
type AccessPoint struct {
	pulumi.ResourceState
	// AccessPoint is the bundle.
	AccessPoint contract.Wire[entities.K8sAccessPoint] `unit:"accessPoint"`
}

// NewAccessPoint registers the unit k8s.access-point.
func NewAccessPoint(ctx *pulumi.Context, name string, args *AccessPointArgs, opts ...pulumi.ResourceOption) (*AccessPoint, error) {
	return accessPoint.New(ctx, name, args, opts...)
}

var accessPoint = contract.Define(family, contract.Definition[AccessPointArgs, AccessPoint]{
	ID:    "k8s.access-point",
	Title: "Access Point",
	Icon:  "mdi:access-point",
	Build: func(_ *contract.Scope, args *AccessPointArgs, out *AccessPoint) error {
		type point = entities.K8sAccessPoint
		id := sameCluster(
			"gateway", contract.Field(args.Gateway, gatewayClusterField),
			"tlsIssuer", contract.Field(args.TLSIssuer, func(i *entities.K8sTLSIssuer) *string { return &i.ClusterID }),
		)
		out.AccessPoint = contract.With(contract.Known(point{}),
			contract.Set(func(p *point) *string { return &p.ClusterID }, id),
			contract.Set(func(p *point) *entities.K8sGateway { return &p.Gateway }, args.Gateway),
			contract.Set(func(p *point) *entities.K8sTLSIssuer { return &p.TLSIssuer }, args.TLSIssuer),
			contract.Set(func(p *point) *[]entities.DNSProvider { return &p.DNSProviders }, args.DNSProviders),
		)
		return nil
	},
})
