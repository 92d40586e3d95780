// This Pulumi program is examples/quickstart in Go.
package main

import (
	"os"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/k8s"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

func main() { pulumi.Run(program) }

func program(ctx *pulumi.Context) error {
	domain := os.Getenv("SANDBOX_DNS_ZONE")
	waiting := strings.FieldsFunc(os.Getenv("SANDBOX_PENDING_NODES"), func(r rune) bool { return r == ',' })

	// With no args, it connects with METROPOLIS_ENDPOINTS and metroctl's credentials.
	prod, err := metropolis.NewExistingCluster(ctx, "prod", nil)
	if err != nil {
		return err
	}
	rack, err := metropolis.NewNodeApproval(ctx, "rack-7", &metropolis.NodeApprovalArgs{
		Cluster: prod.Cluster,
		NodeIDs: pulumi.ToStringArray(waiting),
	})
	if err != nil {
		return err
	}
	zone, err := dns.NewRFC2136(ctx, "zone", &dns.RFC2136Args{
		Server:    pulumi.String(os.Getenv("SANDBOX_DNS_SERVER")),
		Zone:      pulumi.String(domain),
		KeyName:   pulumi.String(os.Getenv("SANDBOX_TSIG_NAME")),
		KeySecret: contract.Env("SANDBOX_TSIG_SECRET"),
	})
	if err != nil {
		return err
	}
	names, err := k8s.NewClusterDNS(ctx, "names", &k8s.ClusterDNSArgs{
		K8sCluster:   rack.K8sCluster,
		DNSProviders: contract.List(zone.DNSProvider),
		FQDN:         pulumi.String("nodes." + domain),
		APIFQDN:      pulumi.String("api." + domain),
	})
	if err != nil {
		return err
	}
	balanced, err := k8s.NewClusterPatch(ctx, "balanced", &k8s.ClusterPatchArgs{
		K8sCluster:   names.K8sCluster,
		APIEndpoints: pulumi.ToStringArray([]string{"lb." + domain + ":443"}),
	})
	if err != nil {
		return err
	}
	ctx.Export("cluster", balanced.K8sCluster)
	return nil
}
