package k8saddons

import (
	"errors"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// AccessArgs are the settings of [Access].
type AccessArgs struct {
	// Name names the service account, which lives in the namespace metrostate-access. A new name revokes the old token.
	Name pulumix.Input[string] `unit:"name"`
	// Role is the ClusterRole whose rights are granted, such as view, edit or admin.
	Role pulumix.Input[string] `unit:"role" default:"view"`
	// Namespaces are where those rights hold. They must exist. The first is the kubeconfig's default.
	Namespaces pulumix.Input[[]string] `unit:"namespaces" min:"1" max:"1000"`
	// Server is the API server's URL in the kubeconfig, reached without a proxy. When unset, it is the cluster's own or,
	// on Metropolis, port 6443 of the same controller.
	Server pulumix.Input[string] `unit:"server,optional"`

	// K8sCluster is the cluster to grant access to.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// Access makes a kubeconfig that is limited to a role in some namespaces. Removing the unit revokes it.
type Access struct {
	pulumi.ResourceState
	// K8sCluster is the cluster, with the limited kubeconfig in place of its own.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// NewAccess registers the unit k8s.access.
func NewAccess(ctx *pulumi.Context, name string, args *AccessArgs, opts ...pulumi.ResourceOption) (*Access, error) {
	return access.New(ctx, name, args, opts...)
}

// accessNamespace holds the tokens. In a granted namespace, whoever reads secrets there would gain all the others.
const accessNamespace = "metrostate-access"

var access = contract.Define(family, contract.Definition[AccessArgs, Access]{
	ID:    "k8s.access",
	Title: "Limited Access",
	Icon:  "mdi:key-chain-variant",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "name", parseName)
		contract.CheckText(c, "role", parseObjectName)
		contract.CheckText(c, "namespaces", parseGranted)
		contract.CheckText(c, "server", parseHTTPS)
	},
	Build: buildAccess,
})

func parseGranted(given string) (string, error) {
	namespace, err := parseNamespace(given)
	if namespace == accessNamespace {
		return "", errors.New(accessNamespace + " holds the tokens of every k8s.access unit, and cannot be granted")
	}
	return namespace, err
}

func buildAccess(scope *contract.Scope, args *AccessArgs, out *Access) error {
	s := &site{Scope: scope, cluster: args.K8sCluster, namespace: contract.Known(accessNamespace)}
	name, role := parsed(args.Name, parseName), parsed(args.Role, parseObjectName)
	require(s, existing(scope, args.K8sCluster, clusterRoleKind, role))
	account := object{kind: serviceAccountKind, role: "account", name: name}
	token := object{kind: secretKind, role: "token", name: name}
	grants := group{"bindings", contract.Derive(func(r *contract.Reader) (members []member, err error) {
		for _, given := range contract.Get(r, args.Namespaces) {
			namespace, _ := parseGranted(given) // Check has seen it parse.
			m := roleBindingKind.member(namespace, accessNamespace+"-"+contract.Get(r, name), binding(contract.Get(r, role), accessNamespace, contract.Get(r, name)))
			if !slices.Contains(members, m) {
				members = append(members, m)
			}
		}
		return members, nil
	})}
	if err := s.open(account, token, grants); err != nil {
		return err
	}
	made := s.create(account, fields{"automountServiceAccountToken": false})
	s.create(token, fields{
		"type": "kubernetes.io/service-account-token", "metadata": fields{"annotations": fields{"kubernetes.io/service-account.name": name}},
	}, made)
	s.createGroup(grants, made)

	asked := s.query(token)
	limited := contract.DeriveWire(func(r *contract.Reader) (contract.Wire[resources.TokenAccess], error) {
		query := contract.Get(r, asked)
		server, _ := parseHTTPS(contract.Get(r, args.Server)) // It is empty when unset.
		found, err := resources.TokenKubeconfig.Invoke(scope, resources.TokenQuery{
			Cluster: query.Cluster, Secret: query.Object, Namespace: contract.Get(r, grants.members)[0].Ref.Namespace, Server: server,
		})
		switch {
		case err != nil || found.Kubeconfig != "":
			return contract.Known(found), err
		case scope.Context().DryRun():
			return contract.Unknown[resources.TokenAccess](), nil
		}
		return contract.Known(found), errors.New("the token is gone from the cluster; `pulumi up --refresh` issues a new one")
	})
	out.K8sCluster = contract.With(args.K8sCluster,
		contract.Set(kubeconfigField, contract.Field(limited, func(a *resources.TokenAccess) *string { return &a.Kubeconfig })),
		contract.Set(func(c *entities.K8sCluster) *[]entities.L4Endpoint { return &c.APIEndpoints },
			contract.Field(limited, func(a *resources.TokenAccess) *[]entities.L4Endpoint { return &a.APIEndpoints })),
	)
	return s.err
}
