package k8saddons

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/units/dns"
)

// RouteArgs are the settings of [Route].
type RouteArgs struct {
	// FQDN is the name under which the workload is served.
	FQDN pulumix.Input[string] `unit:"fqdn"`
	// Port is the port of the workload's service that speaks HTTP. When unset, it is the first TCP port.
	Port pulumix.Input[int] `unit:"port,optional" min:"1" max:"65535"`
	// EndpointFilter lists the visibilities of the gateway's endpoints to publish. When empty, a new name takes
	// the widest present, and a published name keeps its own.
	EndpointFilter pulumix.Input[[]entities.Visibility] `unit:"endpointFilter" default:"[]"`
	// Timeout is how long to wait for the certificate, and then for the gateway, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// K8sCluster is the cluster of the access point and the workload.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
	// AccessPoint provides the gateway, the issuer and the DNS zones.
	AccessPoint contract.Wire[entities.K8sAccessPoint] `unit:"accessPoint"`
	// Workload is the application. It must have a service.
	Workload contract.Wire[entities.K8sExposableWorkload] `unit:"workload"`
}

// Route serves a workload over HTTPS under a name, and redirects HTTP there.
// The name is published once its certificate is issued and the controller has taken it up.
type Route struct {
	pulumi.ResourceState
	// Endpoints holds the name, on port 443.
	Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"endpoints"`
}

// NewRoute registers the unit k8s.route.
func NewRoute(ctx *pulumi.Context, name string, args *RouteArgs, opts ...pulumi.ResourceOption) (*Route, error) {
	return route.New(ctx, name, args, opts...)
}

var route = contract.Define(family, contract.Definition[RouteArgs, Route]{
	ID:    "k8s.route",
	Title: "Route",
	Icon:  "mdi:sign-direction",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "fqdn", entities.ParseHostname)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
	},
	Build: buildRoute,
})

func buildRoute(scope *contract.Scope, args *RouteArgs, out *Route) error {
	type (
		point = entities.K8sAccessPoint
		app   = entities.K8sExposableWorkload
	)
	s := &site{Scope: scope, cluster: args.K8sCluster, timeout: args.Timeout,
		namespace: contract.Field(args.Workload, func(w *app) *string { return &w.Metadata.Namespace })}
	fqdn := parsed(args.FQDN, entities.ParseHostname)
	name := parsed(fqdn, func(fqdn string) (string, error) { return strings.Replace(fqdn, "*", "wildcard", 1), nil })
	providers := contract.Field(args.AccessPoint, func(p *point) *[]entities.DNSProvider { return &p.DNSProviders })
	named, entry := dns.Name(scope, contract.Field(args.AccessPoint, func(p *point) *[]entities.L3Endpoint { return &p.Gateway.Endpoints }),
		dns.Naming{FQDN: fqdn, Filter: args.EndpointFilter, Mode: contract.Known(entities.Replace), Providers: providers})
	backend := contract.Derive(func(r *contract.Reader) (backendRef, error) {
		return backendOf(contract.Get(r, contract.Field(args.Workload, func(w *app) **entities.K8sService { return &w.Service })), contract.Get(r, args.Port))
	})
	require(s, sameCluster("k8sCluster", idOf(args.K8sCluster), "accessPoint", contract.Field(args.AccessPoint, func(p *point) *string { return &p.ClusterID })))
	require(s, sameCluster("k8sCluster", idOf(args.K8sCluster), "workload", contract.Field(args.Workload, func(w *app) *string { return &w.ClusterID })))
	require(s, contract.Derive(func(r *contract.Reader) ([]entities.DNSProvider, error) {
		return entities.ProvidersFor(contract.Get(r, fqdn), contract.Get(r, providers))
	}))
	require(s, named)
	require(s, backend)

	var (
		certificate = object{kind: certificateKind, role: "certificate", name: name, ready: "Ready"}
		gateway     = object{kind: gatewayKind, role: "gateway", name: name, ready: "Programmed"}
		secure      = object{kind: httpRouteKind, role: "https", name: name}
		redirect    = object{kind: httpRouteKind, role: "redirect", name: suffixed(name, "-redirect")}
		secretName  = suffixed(name, "-tls")
	)
	if err := s.open(certificate, gateway, secure, redirect); err != nil {
		return err
	}
	issued := s.create(certificate, fields{"spec": fields{
		"secretName": secretName, "dnsNames": []any{fqdn},
		"issuerRef": fields{"group": "cert-manager.io", "kind": "ClusterIssuer",
			"name": contract.Field(args.AccessPoint, func(p *point) *string { return &p.TLSIssuer.ClusterIssuerName })},
	}})
	programmed := s.create(gateway, fields{"spec": fields{
		"gatewayClassName": contract.Field(args.AccessPoint, func(p *point) *string { return &p.Gateway.GatewayClassName }),
		"listeners": []any{
			fields{"name": "http", "protocol": "HTTP", "hostname": fqdn,
				"port": contract.Field(args.AccessPoint, func(p *point) *int { return &p.Gateway.HTTPListenerPort })},
			fields{"name": "https", "protocol": "HTTPS", "hostname": fqdn, "tls": fields{"certificateRefs": []any{fields{"name": secretName}}},
				"port": contract.Field(args.AccessPoint, func(p *point) *int { return &p.Gateway.HTTPSListenerPort })},
		},
	}}, issued)
	attach := func(o object, listener string, rule fields) {
		s.create(o, fields{"spec": fields{
			"parentRefs": []any{fields{"name": name, "sectionName": listener}}, "hostnames": []any{fqdn}, "rules": []any{rule},
		}}, programmed)
	}
	attach(secure, "https", fields{"backendRefs": []any{backend}})
	attach(redirect, "http", fields{"filters": []any{fields{"type": "RequestRedirect", "requestRedirect": fields{"scheme": "https", "statusCode": 301}}}})

	published, err := dns.Publish(scope, contract.After(providers, s.done), entry)
	out.Endpoints = contract.After(contract.Derive(func(r *contract.Reader) ([]entities.L4Endpoint, error) {
		return []entities.L4Endpoint{contract.Get(r, named)[0].WithPort(443, entities.TCP)}, nil
	}), published)
	return errors.Join(s.err, err)
}

type backendRef struct {
	Name string `json:"name"`
	Port int    `json:"port"`
}

func backendOf(service *entities.K8sService, port int) (backendRef, error) {
	if service == nil || len(service.Endpoints) == 0 {
		return backendRef{}, errors.New("the workload has no service to send requests to; give it ports")
	}
	for _, endpoint := range service.Endpoints {
		if endpoint.Protocol == entities.TCP && (port == 0 || port == endpoint.Port) {
			return backendRef{service.Metadata.Name, endpoint.Port}, nil
		}
	}
	if port == 0 {
		return backendRef{}, fmt.Errorf("the service %s has no TCP port", service.Metadata.Name)
	}
	return backendRef{}, fmt.Errorf("the service %s has no TCP port %d", service.Metadata.Name, port)
}
