package dns

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// RecordSetArgs are the settings of [RecordSet].
type RecordSetArgs struct {
	// FQDN is the name to publish. Without one, the endpoints pass through unchanged.
	FQDN pulumix.Input[string] `unit:"fqdn,optional"`
	// EndpointFilter lists the visibilities to publish. When empty, a new name takes the widest present,
	// and a published name keeps its own.
	EndpointFilter pulumix.Input[[]entities.Visibility] `unit:"endpointFilter" default:"[]"`
	// PatchMode says whether the name goes before the endpoints in the outputs, or replaces them.
	PatchMode pulumix.Input[entities.PatchMode] `unit:"patchMode" default:"prepend"`
	// Values are published whatever the filter: addresses, a host name to be an alias of, mail servers or texts.
	Values pulumix.Input[[]string] `unit:"values" default:"[]"`
	// Type is the record type of the values. When unset it is MX if there is a priority, and otherwise follows from each value.
	Type pulumix.Input[entities.RecordType] `unit:"type,optional"`
	// TTL is the records' time to live in seconds. When unset, it is the provider's default.
	TTL pulumix.Input[int] `unit:"ttl,optional" min:"1" max:"2147483647"`
	// Priority is the preference of the mail servers in values.
	Priority pulumix.Input[int] `unit:"priority,optional" min:"0" max:"65535"`
	// Proxied sends traffic through the provider's proxy. A provider that has none refuses it.
	Proxied pulumix.Input[bool] `unit:"proxied" default:"false"`

	// DNSProviders are the zones to choose from. The name goes to all that have the closest zone.
	DNSProviders contract.Wire[[]entities.DNSProvider] `unit:"dnsProviders"`
	// L3Endpoints are hosts for the name to point at.
	L3Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"l3Endpoints,optional"`
	// L4Endpoints are services for the name to point at.
	L4Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"l4Endpoints,optional"`
}

// RecordSet publishes one DNS name, for endpoints or for values of its own.
type RecordSet struct {
	pulumi.ResourceState
	// L3Endpoints are the hosts, with the name patched in.
	L3Endpoints contract.Wire[[]entities.L3Endpoint] `unit:"l3Endpoints"`
	// L4Endpoints are the services, with the name patched in.
	L4Endpoints contract.Wire[[]entities.L4Endpoint] `unit:"l4Endpoints"`
}

// NewRecordSet registers the unit dns.record-set.
func NewRecordSet(ctx *pulumi.Context, name string, args *RecordSetArgs, opts ...pulumi.ResourceOption) (*RecordSet, error) {
	return recordSet.New(ctx, name, args, opts...)
}

var recordSet = contract.Define(family, contract.Definition[RecordSetArgs, RecordSet]{
	ID:    "dns.record-set",
	Title: "DNS Record Set",
	Icon:  "mdi:text-box-outline",
	Check: checkRecordSet,
	Build: buildRecordSet,
})

func checkRecordSet(c *contract.Checker) {
	contract.CheckText(c, "fqdn", entities.ParseRecordName)
	c.Needs("fqdn", "endpointFilter", "patchMode", "values", "ttl", "proxied")
	c.Needs("values", "type", "priority")
	if !c.Given("l3Endpoints") && !c.Given("l4Endpoints") {
		if c.Given("fqdn") && !c.Given("values") {
			c.Reject("fqdn", "has nothing to point at: set values, or connect l3Endpoints or l4Endpoints")
		}
		c.Needs("l3Endpoints", "endpointFilter", "patchMode")
	}
	recordType, known := contract.Setting[entities.RecordType](c, "type")
	if known && (recordType == entities.RecordMX) != c.Given("priority") {
		c.Reject("priority", "belongs with the type MX: give both or neither")
	}
	if known || !c.Given("type") {
		contract.CheckText(c, "values", func(value string) (resources.DNSName, error) {
			return valuesEntry([]string{value}, typeOfValues(recordType, c.Given("priority")), 0)
		})
		contract.Check(c, "values", func(values []string) error {
			entry, _ := valuesEntry(values, typeOfValues(recordType, c.Given("priority")), 0)
			alone := len(entry.Targets) == 1 && !c.Given("l3Endpoints") && !c.Given("l4Endpoints")
			for _, target := range entry.Targets {
				host, _ := entities.ParseL3Endpoint(target)
				if host.Type == entities.Hostname && !alone {
					return fmt.Errorf("the host name %s makes the name an alias, which cannot have other targets", target)
				}
			}
			return nil
		})
	}
}

func typeOfValues(declared entities.RecordType, hasPriority bool) entities.RecordType {
	if hasPriority {
		return cmp.Or(declared, entities.RecordMX)
	}
	return declared
}

func valuesEntry(values []string, recordType entities.RecordType, priority int) (entry resources.DNSName, err error) {
	fitting := map[entities.EndpointType]entities.RecordType{
		entities.IPv4: entities.RecordA, entities.IPv6: entities.RecordAAAA, entities.Hostname: entities.RecordCNAME,
	}
	for _, value := range values {
		if recordType == entities.RecordTXT {
			entry.Records = append(entry.Records, entities.DNSRecord{Type: recordType, Value: value})
			continue
		}
		host, err := entities.ParseL3Endpoint(value)
		switch {
		case err != nil:
			return entry, err
		case recordType == entities.RecordMX && host.Type == entities.Hostname:
			entry.Records = append(entry.Records, entities.DNSRecord{Type: recordType, Value: host.Hostname, Priority: priority})
		case recordType == "" || recordType == fitting[host.Type]:
			entry.Targets = append(entry.Targets, host.Host())
		default:
			return entry, fmt.Errorf("%q cannot be the value of a record of type %s", value, recordType)
		}
	}
	return entry, nil
}

func buildRecordSet(s *contract.Scope, args *RecordSetArgs, out *RecordSet) error {
	out.L3Endpoints, out.L4Endpoints = args.L3Endpoints, args.L4Endpoints
	if !s.Given("fqdn") {
		return nil
	}
	naming := Naming{args.FQDN, args.EndpointFilter, args.PatchMode, args.DNSProviders}
	var names []contract.Wire[resources.DNSName]
	var entry contract.Wire[resources.DNSName]
	if s.Given("l3Endpoints") {
		out.L3Endpoints, entry = Name(s, args.L3Endpoints, naming)
		names = append(names, entry)
	}
	if s.Given("l4Endpoints") {
		out.L4Endpoints, entry = Name(s, args.L4Endpoints, naming)
		names = append(names, entry)
	}
	valuesAlone := len(names) == 0
	own := contract.Derive(func(r *contract.Reader) (resources.DNSName, error) {
		values := contract.Get(r, args.Values)
		if valuesAlone && len(values) == 0 {
			return resources.DNSName{}, errors.New("values is empty, so the name would point at nothing; its records are left as they are")
		}
		entry, err := valuesEntry(values, typeOfValues(contract.Get(r, args.Type), s.Given("priority")), contract.Get(r, args.Priority))
		entry.TTL, entry.Proxied = contract.Get(r, args.TTL), contract.Get(r, args.Proxied)
		return entry, err
	})
	published, err := Publish(s, args.DNSProviders, append(names, contract.With(own, contract.Set(nameField, canonicalName(args.FQDN))))...)
	out.L3Endpoints, out.L4Endpoints = contract.After(out.L3Endpoints, published), contract.After(out.L4Endpoints, published)
	return err
}
