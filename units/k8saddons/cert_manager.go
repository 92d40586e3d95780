package k8saddons

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
	"sigs.k8s.io/yaml"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// CertManagerArgs are the settings of [CertManager].
type CertManagerArgs struct {
	// EnableGatewayAPI lets cert-manager issue for annotated gateways. Wire the cluster through k8s.gateway-api first.
	// k8s.route does not need it.
	EnableGatewayAPI pulumix.Input[bool] `unit:"enableGatewayApi" default:"false"`
	// Values are further values of the Helm chart, as YAML text, such as "imageRegistry: registry.example.com".
	Values pulumix.Input[string] `unit:"values,optional"`
	// Source replaces GitHub as the origin of the pinned release: the URL or path of a zip file of its source,
	// or a folder with the release checked out.
	Source pulumix.Input[string] `unit:"source,optional"`
	// ReplaceVersion is an installed version of the CRDs to overwrite even if it is newer, or "unknown".
	ReplaceVersion pulumix.Input[string] `unit:"replaceVersion,optional"`
	// Timeout is how long to wait for the pods, and then for the webhook, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// K8sCluster is the cluster to install in.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// CertManager installs cert-manager from its Helm chart, in the namespace cert-manager.
// Removing it leaves the CRDs, and with them everyone's certificates.
type CertManager struct {
	pulumi.ResourceState
	// K8sCluster is the cluster, once cert-manager's webhook admits issuers.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
}

// NewCertManager registers the unit k8s.cert-manager.
func NewCertManager(ctx *pulumi.Context, name string, args *CertManagerArgs, opts ...pulumi.ResourceOption) (*CertManager, error) {
	return certManager.New(ctx, name, args, opts...)
}

// certManagerName is the release, its namespace and its controller.
const certManagerName = "cert-manager"

var certManager = contract.Define(family, contract.Definition[CertManagerArgs, CertManager]{
	ID:    "k8s.cert-manager",
	Title: "Cert Manager",
	Icon:  "mdi:certificate-outline",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "values", parseValues)
		contract.CheckText(c, "replaceVersion", parseWord)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
	},
	Build: func(scope *contract.Scope, args *CertManagerArgs, out *CertManager) error {
		s := &site{Scope: scope, cluster: args.K8sCluster, namespace: contract.Known(certManagerName), timeout: args.Timeout}
		chart := contract.Derive(func(r *contract.Reader) (string, error) {
			return resources.CertManagerChart.Invoke(scope, resources.ChartQuery{Source: contract.Get(r, args.Source)})
		})
		require(s, chart)
		// Any installation has the webhook, whatever its namespace.
		webhook := object{kind: validatingWebhookKind, name: contract.Known(certManagerName + "-webhook")}
		if err := s.open(webhook, object{kind: deploymentKind, name: s.namespace}); err != nil {
			return err
		}
		// Coming after the claim, this never upgrades the CRDs under someone else's cert-manager.
		defined, err := define(scope, contract.After(s.cluster, s.done), contract.Known(""), args.Source, args.ReplaceVersion)
		if err != nil {
			return err
		}
		s.construct("kubernetes:helm.sh/v4:Chart", "chart", fields{
			"chart": contract.After(chart, defined), "name": certManagerName, "namespace": certManagerName,
			"values": computed(func(r *contract.Reader) (any, error) { return chartValues(r, s, args) }),
		})
		asked := s.query(webhook)
		out.K8sCluster = contract.After(args.K8sCluster, contract.Derive(func(r *contract.Reader) (struct{}, error) {
			query := contract.Get(r, asked)
			if query.Timeout = getTimeout(r, args.Timeout); scope.Context().DryRun() {
				return struct{}{}, nil
			}
			return resources.CertManagerReady.Invoke(scope, query)
		}))
		return s.err
	},
})

func parseValues(given string) (fields, error) {
	if _, _, err := yamltext.Parse([]byte(given), &yamltext.Budget{Subject: "the text", MaxValues: 100_000}); err != nil {
		return nil, err
	}
	var values fields
	if yaml.UnmarshalStrict([]byte(given), &values) != nil { // The library's complaint would quote the text.
		return nil, errors.New("must be a YAML map in which no key is repeated")
	}
	for _, key := range []string{"crds", "installCRDs", "namespace", "nameOverride", "fullnameOverride"} {
		if _, set := values[key]; set {
			return nil, fmt.Errorf("%s is decided by the unit", key)
		}
	}
	return values, nil
}

func chartValues(r *contract.Reader, s *site, args *CertManagerArgs) (fields, error) {
	values, err := parseValues(contract.Get(r, args.Values))
	if values == nil {
		values = fields{}
	}
	add := func(path string, entries fields) {
		at := values
		for key := range strings.SplitSeq(path, ".") {
			if _, isMap := at[key].(fields); !isMap {
				at[key] = fields{}
			}
			at = at[key].(fields)
		}
		maps.Copy(at, entries)
	}
	for _, part := range []string{"", "webhook.", "cainjector."} {
		add(part+"deploymentAnnotations", s.annotations(deploymentKind))
		add(part+"deploymentAnnotations", fields{timeoutAnnotation: s.timeoutSeconds(r)})
		add(part+"serviceAnnotations", s.annotations(serviceKind))
	}
	add("webhook.validatingWebhookConfigurationAnnotations", s.annotations(validatingWebhookKind))
	if contract.Get(r, args.EnableGatewayAPI) {
		add("config.gatewayAPI", fields{"enabled": true})
	}
	if config := values["config"]; config != nil {
		// The controller reads its configuration only when it starts.
		add("podAnnotations", fields{"metrostate.io/config": fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, config)))})
	}
	return values, err
}
