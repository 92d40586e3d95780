package dns

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// Naming holds the args with which a unit names a list of endpoints.
type Naming struct {
	FQDN      pulumix.Input[string]
	Filter    pulumix.Input[[]entities.Visibility]
	Mode      pulumix.Input[entities.PatchMode]
	Providers contract.Wire[[]entities.DNSProvider]
}

// Name gives a list of endpoints a name, for the units that publish one. It returns the list with the name patched in,
// and what [Publish] must publish for that to be true.
func Name[E entities.Endpoint](s *contract.Scope, list contract.Wire[[]E], n Naming) (contract.Wire[[]E], contract.Wire[resources.DNSName]) {
	type result struct {
		Named      []E                 `json:"named"`
		Targets    []string            `json:"targets"`
		Visibility entities.Visibility `json:"visibility"`
		Pinned     bool                `json:"pinned"`
	}
	fqdn := canonicalName(n.FQDN)
	naming := contract.Derive(func(r *contract.Reader) (result, error) {
		name, endpoints, filter := contract.Get(r, fqdn), contract.Get(r, list), contract.Get(r, n.Filter)
		pinned := len(filter) > 0
		if present := entities.Visibilities(endpoints); !pinned && len(present) > 1 {
			published, err := resources.PublishedVisibility.Invoke(s, resources.VisibilityQuery{Name: name, Providers: contract.Get(r, n.Providers)})
			if err != nil {
				return result{}, err
			}
			if slices.Contains(present[1:], published) {
				filter = []entities.Visibility{published}
				s.Warn("%s stays with its %s endpoints, and leaves out the %s ones. Set the endpoint filter to choose.", name, published, present[0])
			}
		}
		named, targets, err := entities.NameEndpoints(endpoints, name, filter, contract.Get(r, n.Mode))
		if err != nil {
			return result{}, err
		}
		return result{named, entities.Hosts(entities.DedupEndpoints(targets)), entities.Visibilities(targets)[0], pinned}, nil
	})
	// The name stays known when its targets are not, so that a preview can check who owns it.
	entry := contract.With(contract.Known(resources.DNSName{}),
		contract.Set(nameField, fqdn),
		contract.Set(func(e *resources.DNSName) *[]string { return &e.Targets }, contract.Field(naming, func(n *result) *[]string { return &n.Targets })),
		contract.Set(func(e *resources.DNSName) *entities.Visibility { return &e.Visibility }, contract.Field(naming, func(n *result) *entities.Visibility { return &n.Visibility })),
		contract.Set(func(e *resources.DNSName) *bool { return &e.Pinned }, contract.Field(naming, func(n *result) *bool { return &n.Pinned })),
	)
	return contract.Field(naming, func(n *result) *[]E { return &n.Named }), entry
}

func nameField(e *resources.DNSName) *string { return &e.Name }

func canonicalName(fqdn pulumix.Input[string]) contract.Wire[string] {
	return contract.Derive(func(r *contract.Reader) (string, error) { return entities.ParseRecordName(contract.Get(r, fqdn)) })
}

// Publish registers the one resource that publishes a unit's names. The wire that it returns resolves once they do.
// With no names it registers nothing.
func Publish(s *contract.Scope, providers contract.Wire[[]entities.DNSProvider], names ...contract.Wire[resources.DNSName]) (contract.Wire[string], error) {
	return PublishFor(s, contract.Known(""), providers, names...)
}

// PublishFor is [Publish] for names that stand for a Kubernetes cluster, and must not move to another by accident.
func PublishFor(
	s *contract.Scope, clusterID contract.Wire[string], providers contract.Wire[[]entities.DNSProvider], names ...contract.Wire[resources.DNSName],
) (contract.Wire[string], error) {
	if len(names) == 0 {
		return contract.Known(""), nil
	}
	inputs := contract.With(contract.Known(resources.DNSInputs{}),
		contract.Set(func(in *resources.DNSInputs) *string { return &in.Cluster }, clusterID),
		contract.Set(func(in *resources.DNSInputs) *[]entities.DNSProvider { return &in.Providers }, providers),
		contract.Set(func(in *resources.DNSInputs) *[]resources.DNSName { return &in.Names }, contract.List(names...)),
	)
	return resources.DNSRecords.Register(s, contract.After(inputs, contract.Derive(func(r *contract.Reader) (struct{}, error) {
		return resources.ReadAhead.Invoke(s, contract.Get(r, inputs))
	})))
}
