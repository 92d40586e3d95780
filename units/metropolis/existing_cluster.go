package metropolis

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/units/k8s"
)

// ExistingClusterArgs are the settings of [ExistingCluster].
type ExistingClusterArgs struct {
	// Endpoints are addresses of consensus members. One that works is enough. METROPOLIS_ENDPOINTS by default.
	Endpoints pulumix.Input[[]string] `unit:"endpoints,optional" min:"1"`
	// ConfigDir is metroctl's directory, which holds the owner's credentials.
	// METROPOLIS_CONFIG_DIR by default, and then metroctl's own default.
	ConfigDir pulumix.Input[string] `unit:"configDir,optional"`
	// Proxy is a SOCKS5 proxy for every connection, as host:port. METROPOLIS_PROXY by default.
	Proxy pulumix.Input[string] `unit:"proxy,optional"`
	// CAFingerprint is the only CA to accept, as sha256:<hex>. A stack moves to another cluster only when this names it.
	CAFingerprint pulumix.Input[string] `unit:"caFingerprint,optional"`
	// OutOfService lists the nodes that are known to be down. They are left out of waits and endpoints.
	OutOfService pulumix.Input[[]string] `unit:"outOfService" default:"[]" max:"10000"`
	// ExternalIPs are the addresses on which services may be exposed. When unset, they are those that the workers report.
	ExternalIPs pulumix.Input[[]string] `unit:"externalIps,optional"`
	// InternalIPsPolicy says which of the reported addresses count as external.
	InternalIPsPolicy pulumix.Input[entities.InternalIPsPolicy] `unit:"internalIpsPolicy" default:"always"`
	// Quirks are the ways in which the Kubernetes cluster differs from the usual.
	Quirks pulumix.Input[entities.Quirks] `unit:"quirks,optional"`

	// OwnerKey is the owner's private key in PEM, in place of configDir.
	OwnerKey pulumix.Input[string] `unit:"ownerKey,optional" secret:"true"`
	// OwnerCertificate is the owner's certificate in PEM, which goes with ownerKey.
	OwnerCertificate pulumix.Input[string] `unit:"ownerCertificate,optional" secret:"true"`
	// CACertificate is the cluster's CA in PEM. When unset it is fetched, and trusted if it signed the owner's certificate.
	CACertificate pulumix.Input[string] `unit:"caCertificate,optional" secret:"true"`
}

// ExistingCluster connects to a running Metropolis cluster as its owner. It only reads.
// The stack remembers the cluster, and refuses credentials for another.
type ExistingCluster struct {
	pulumi.ResourceState
	ClusterOutputs
	// Nodes are all the nodes that the cluster knows, waiting ones included.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
}

// NewExistingCluster registers the unit metropolis.existing-cluster.
func NewExistingCluster(ctx *pulumi.Context, name string, args *ExistingClusterArgs, opts ...pulumi.ResourceOption) (*ExistingCluster, error) {
	return existingCluster.New(ctx, name, args, opts...)
}

var existingCluster = contract.Define(family, contract.Definition[ExistingClusterArgs, ExistingCluster]{
	ID:    "metropolis.existing-cluster",
	Title: "Existing Metropolis Cluster",
	Icon:  "mdi:server-network",
	Check: func(c *contract.Checker) {
		checkIntroduction(c)
		c.Needs("ownerKey", "ownerCertificate", "caCertificate")
		c.Needs("ownerCertificate", "ownerKey")
		if c.Given("ownerKey") && c.Given("configDir") {
			c.Reject("configDir", "has no effect when ownerKey is set")
		}
	},
	Build: buildExistingCluster,
})

func buildExistingCluster(s *contract.Scope, args *ExistingClusterArgs, out *ExistingCluster) error {
	found := contract.Derive(func(r *contract.Reader) (c entities.MetropolisCluster, err error) {
		c.Connection = entities.MetropolisConnection{
			Endpoints:        contract.Get(r, args.Endpoints),
			Proxy:            contract.Get(r, args.Proxy),
			ConfigDir:        strings.TrimSpace(contract.Get(r, args.ConfigDir)),
			OwnerKey:         contract.GetSecret(r, args.OwnerKey),
			OwnerCertificate: contract.GetSecret(r, args.OwnerCertificate),
			CACertificate:    contract.GetSecret(r, args.CACertificate),
			CAFingerprint:    namedCA(r, args.CAFingerprint),
		}
		identity, err := resources.ClusterIdentity.Invoke(s, c.Connection)
		if err == nil && !s.Given("caFingerprint") {
			err = resources.ConfirmCluster(s, identity.ID)
		}
		c.ID, c.Name, c.Domain, c.Connection.CAFingerprint = identity.ID, s.Name(), identity.Domain, identity.ID
		return c, err
	})
	revision, err := resources.ClusterTrust.Register(s, contract.With(contract.Known(resources.TrustInputs{Named: s.Given("caFingerprint")}),
		contract.Set(func(in *resources.TrustInputs) *entities.MetropolisConnection { return &in.Connection }, contract.Field(found, connectionField))))
	if err != nil {
		return err
	}

	out.ClusterOutputs, out.Nodes = introduce(s, found, revision, description{args.OutOfService, args.ExternalIPs, args.InternalIPsPolicy, args.Quirks})
	return nil
}

// checkIntroduction checks the args of a unit that brings a cluster into a stack.
func checkIntroduction(c *contract.Checker) {
	contract.CheckText(c, "endpoints", metropolis.ParseAddress)
	contract.CheckText(c, "caFingerprint", entities.ParseFingerprint)
	contract.CheckText(c, "outOfService", entities.ParseNodeRef)
	k8s.CheckDescription(c)
}

// namedCA reads the arg caFingerprint, which is empty if it was not given.
func namedCA(r *contract.Reader, arg pulumix.Input[string]) string {
	fingerprint, _ := entities.ParseFingerprint(contract.Get(r, arg)) // Check has seen it parse.
	return fingerprint
}

// A description is what the user says of a cluster, beyond how to reach it.
type description struct {
	outOfService, externalIPs pulumix.Input[[]string]
	internalIPsPolicy         pulumix.Input[entities.InternalIPsPolicy]
	quirks                    pulumix.Input[entities.Quirks]
}

// introduce returns the outputs for a cluster that has its identity and connection, once a resource has vouched for it.
func introduce(s *contract.Scope, found clusterWire, revision contract.Wire[string], d description) (ClusterOutputs, nodesWire) {
	settings := []contract.Assignment[entities.MetropolisCluster]{
		contract.Set(revisionField, revision),
		contract.Set(outOfServiceField, outOfService(s, d.outOfService)),
		contract.Set(quirksField, d.quirks),
		contract.Set(func(c *entities.MetropolisCluster) *entities.InternalIPsPolicy { return &c.InternalIPsPolicy }, d.internalIPsPolicy),
	}
	if s.Given("externalIps") {
		settings = append(settings, contract.Set(externalIPsField, d.externalIPs))
	}
	cluster := contract.With(found, settings...)
	return outputsOf(s, cluster), nodesOutput(s, func(r *contract.Reader) (nodesWire, error) {
		list, err := findNodes(r, s, cluster, fleet.Selector{})
		return wireOf(list), err
	})
}

func outOfService(s *contract.Scope, arg pulumix.Input[[]string]) contract.Wire[[]string] {
	return contract.Derive(func(r *contract.Reader) (ids []string, err error) {
		refs, err := getRefs(r, arg)
		for _, ref := range refs {
			ids = append(ids, ref.ID)
		}
		if len(ids) > 0 {
			s.Note("out of service: %s", fleet.ListIDs(ids))
		}
		return ids, err
	})
}
