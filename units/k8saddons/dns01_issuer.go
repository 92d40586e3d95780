package k8saddons

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// DNS01IssuerArgs are the settings of [DNS01Issuer].
type DNS01IssuerArgs struct {
	// Name is the ClusterIssuer's name.
	Name pulumix.Input[string] `unit:"name" default:"dns01"`
	// Domains limits the issuer to these names and all below them. When unset, it serves each provider's whole zone.
	Domains pulumix.Input[[]string] `unit:"domains,optional" min:"1"`
	// Directory is the URL of the ACME server's directory.
	Directory pulumix.Input[string] `unit:"directory" default:"https://acme-v02.api.letsencrypt.org/directory"`
	// Contact is the email address of the ACME account.
	Contact pulumix.Input[string] `unit:"contact,optional"`
	// Namespace is where cert-manager reads the secrets of cluster issuers.
	Namespace pulumix.Input[string] `unit:"namespace" default:"cert-manager"`
	// Timeout is how long to wait for the account to be registered, such as 90s or 10m.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// K8sCluster is a cluster that runs cert-manager.
	K8sCluster contract.Wire[entities.K8sCluster] `unit:"k8sCluster"`
	// DNSProviders are the zones in which challenges are answered. Their credentials are copied into the cluster.
	DNSProviders contract.Wire[[]entities.DNSProvider] `unit:"dnsProviders"`
}

// DNS01Issuer is a cert-manager cluster issuer that gets certificates over ACME, proving names through DNS.
type DNS01Issuer struct {
	pulumi.ResourceState
	// TLSIssuer is the issuer, once it is ready.
	TLSIssuer contract.Wire[entities.K8sTLSIssuer] `unit:"tlsIssuer"`
}

// NewDNS01Issuer registers the unit k8s.dns01-issuer.
func NewDNS01Issuer(ctx *pulumi.Context, name string, args *DNS01IssuerArgs, opts ...pulumi.ResourceOption) (*DNS01Issuer, error) {
	return dns01Issuer.New(ctx, name, args, opts...)
}

var dns01Issuer = contract.Define(family, contract.Definition[DNS01IssuerArgs, DNS01Issuer]{
	ID:    "k8s.dns01-issuer",
	Title: "DNS01 Issuer",
	Icon:  "mdi:certificate",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "name", parseName)
		contract.CheckText(c, "namespace", parseNamespace)
		contract.CheckText(c, "domains", parseDomain)
		contract.CheckText(c, "directory", parseHTTPS)
		contract.CheckText(c, "contact", parseContact)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
	},
	Build: func(scope *contract.Scope, args *DNS01IssuerArgs, out *DNS01Issuer) error {
		s := &site{Scope: scope, cluster: args.K8sCluster, namespace: parsed(args.Namespace, parseNamespace), timeout: args.Timeout}
		name := parsed(args.Name, parseName)
		solvers := contract.Derive(func(r *contract.Reader) ([]solver, error) {
			solvers, err := solversFor(contract.Get(r, args.DNSProviders), contract.Get(r, args.Domains))
			for i := 0; i < len(solvers) && err == nil; i++ {
				var resolved resources.SecretValue
				resolved, err = resources.ResolvedSecret.Invoke(scope, resources.SecretValue{Value: solvers[i].Credential})
				solvers[i].Credential = resolved.Value
			}
			return solvers, err
		})
		require(s, solvers)
		credentials := object{kind: secretKind, role: "credentials", name: suffixed(name, "-solvers")}
		issuer := object{kind: clusterIssuerKind, role: "issuer", name: name, ready: "Ready"}
		if err := s.open(credentials, issuer); err != nil {
			return err
		}
		secret := s.create(credentials, fields{"data": pulumi.ToSecret(computed(func(r *contract.Reader) (any, error) {
			data := fields{}
			for _, solver := range contract.Get(r, solvers) {
				data[solver.key()] = base64.StdEncoding.EncodeToString([]byte(solver.Credential))
			}
			return data, nil
		}))})
		acme := fields{
			"server": parsed(args.Directory, parseHTTPS), "privateKeySecretRef": fields{"name": name},
			"solvers": computed(func(r *contract.Reader) (any, error) {
				var specs []fields
				for _, solver := range contract.Get(r, solvers) {
					specs = append(specs, solver.spec(contract.Get(r, credentials.name)))
				}
				return specs, nil
			}),
		}
		if s.Given("contact") {
			acme["email"] = parsed(args.Contact, parseContact)
		}
		s.create(issuer, fields{"spec": fields{"acme": acme}}, secret)
		out.TLSIssuer = contract.After(contract.With(contract.Known(entities.K8sTLSIssuer{}),
			contract.Set(func(i *entities.K8sTLSIssuer) *string { return &i.ClusterID }, idOf(args.K8sCluster)),
			contract.Set(func(i *entities.K8sTLSIssuer) *string { return &i.ClusterIssuerName }, name),
		), s.done)
		return s.err
	},
})

// A solver answers the challenges of some domains through one provider.
type solver struct {
	Provider   entities.DNSProvider `json:"provider"`
	Domains    []string             `json:"domains"`
	Credential entities.Secret      `json:"credential"`
}

// tsigAlgorithms are those that cert-manager signs with, by its names for them.
var tsigAlgorithms = map[entities.TSIGAlgorithm]string{entities.HMACSHA1: "HMACSHA1", entities.HMACSHA256: "HMACSHA256", entities.HMACSHA512: "HMACSHA512"}

// solversFor leaves out a provider that no domain needs, so that its credential stays out of the cluster.
func solversFor(providers []entities.DNSProvider, domains []string) (solvers []solver, err error) {
	if len(providers) == 0 {
		return nil, errors.New("dnsProviders is empty")
	}
	add := func(provider entities.DNSProvider, domain string) {
		i := slices.IndexFunc(solvers, func(s solver) bool { return s.Provider.ID == provider.ID })
		if i < 0 {
			i, solvers = len(solvers), append(solvers, solver{Provider: provider})
		}
		if !slices.Contains(solvers[i].Domains, domain) {
			solvers[i].Domains = append(solvers[i].Domains, domain)
		}
	}
	for _, given := range domains {
		domain, _ := parseDomain(given) // Check has seen it parse.
		closest, err := entities.ProvidersFor(domain, providers)
		if err != nil {
			return nil, err
		}
		for _, provider := range closest {
			add(provider, domain)
		}
		for _, provider := range providers {
			if strings.HasSuffix(provider.Domain, "."+domain) {
				add(provider, provider.Domain)
			}
		}
	}
	if len(domains) == 0 {
		for _, provider := range providers {
			add(provider, provider.Domain)
		}
	}
	for i := range solvers {
		switch s, impl := &solvers[i], solvers[i].Provider.ImplRef; {
		case impl.Package == entities.Cloudflare:
			s.Credential = impl.Data.APIToken
		case tsigAlgorithms[impl.Data.KeyAlgorithm] == "":
			return nil, fmt.Errorf("zone %s: cert-manager cannot sign with %s; use a key of hmac-sha256 or hmac-sha512", s.Provider.Domain, impl.Data.KeyAlgorithm)
		default:
			s.Credential = impl.Data.KeySecret
		}
	}
	return solvers, nil
}

// key names the solver's credential in the Secret, whatever the order of the providers.
func (s solver) key() string {
	return fmt.Sprintf("%s-%.4x", s.Provider.ImplRef.Package, sha256.Sum256([]byte(s.Provider.ID)))
}

func (s solver) spec(secretName string) fields {
	credential, settings := fields{"name": secretName, "key": s.key()}, s.Provider.ImplRef.Data
	dns01 := fields{"cloudflare": fields{"apiTokenSecretRef": credential}}
	if s.Provider.ImplRef.Package == entities.RFC2136 {
		dns01 = fields{"rfc2136": fields{
			"nameserver": settings.Server, "protocol": "TCP", "tsigKeyName": settings.KeyName,
			"tsigAlgorithm": tsigAlgorithms[settings.KeyAlgorithm], "tsigSecretSecretRef": credential,
		}}
	}
	return fields{"selector": fields{"dnsZones": s.Domains}, "dns01": dns01}
}

// parseDomain reads *.example.com as example.com, which covers it.
func parseDomain(given string) (string, error) {
	name, err := entities.ParseHostname(given)
	return strings.TrimPrefix(name, "*."), err
}

func parseHTTPS(given string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(given))
	if err != nil || address.Scheme != "https" || address.Hostname() == "" || address.User != nil {
		return "", errors.New("must be an https:// URL without a user or password")
	}
	return address.String(), nil
}

func parseContact(given string) (string, error) {
	address, err := mail.ParseAddress(strings.TrimPrefix(strings.TrimSpace(given), "mailto:"))
	if err != nil {
		return "", fmt.Errorf("%q is not an email address", given)
	}
	return address.Address, nil
}
