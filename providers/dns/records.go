package dns

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

// maxNameBytes is the room for one name's records and mark in a DNS message of 65,535 bytes. The rest is
// for the header, the prerequisites and the signature. It holds about 3,900 IPv4 or 2,200 IPv6 addresses.
const maxNameBytes = 63000

// canonicalName returns a name of the zone in canonical form.
func (l Limits) canonicalName(text string) (string, error) {
	name, err := entities.ParseRecordName(text)
	switch {
	case err != nil:
		return "", err
	case !strings.HasSuffix("."+name, "."+l.Zone):
		return "", fmt.Errorf("%s is not in the zone %s", name, l.Zone)
	case strings.HasPrefix(name, "_metrostate"):
		return "", fmt.Errorf("%s cannot be published: names that start with _metrostate hold ownership marks", name)
	case len(MarkName(name)) > 253:
		return "", fmt.Errorf("%s is too long: its ownership mark needs %d of a name's 253 characters", name, len(MarkName(name))-len(name))
	}
	return name, nil
}

// store returns the records that the backend would hold for a name, or why it cannot hold them.
func (l Limits) store(n Name) ([]Record, error) {
	ttl := cmp.Or(n.TTL, l.DefaultTTL)
	switch {
	case len(n.Records) == 0:
		return nil, errors.New("it would have no records; those published are left as they are")
	case ttl != l.DefaultTTL && (ttl < l.MinTTL || ttl > l.MaxTTL):
		return nil, fmt.Errorf("the TTL is %d, and must be from %d to %d seconds", ttl, l.MinTTL, l.MaxTTL)
	case n.Proxied && l.ProxiedTTL == 0:
		return nil, errors.New("this DNS provider has no proxy, so records cannot be proxied")
	}
	records := make([]Record, len(n.Records))
	for i, given := range n.Records {
		r, err := canonicalRecord(given)
		if err != nil {
			return nil, err
		}
		records[i] = Record{DNSRecord: r, TTL: ttl}
		if n.Proxied && isTarget(r.Type) {
			records[i].Proxied, records[i].TTL = true, l.ProxiedTTL
		}
	}
	slices.SortFunc(records, compare)
	records = slices.Compact(records)
	if aliases := ofType(records, entities.RecordCNAME); len(aliases) > 0 {
		flattened := n.Name == l.Zone && l.ApexCNAME
		switch {
		case len(records) > 1 && !flattened, len(where(records, func(r Record) bool { return isTarget(r.Type) })) > 1:
			return nil, errors.New("a CNAME must be a name's only record")
		case aliases[0].Value == n.Name:
			return nil, errors.New("it cannot be an alias of itself")
		case n.Name == l.Zone && !l.ApexCNAME:
			return nil, errors.New("a zone's own name cannot be a CNAME")
		}
	}
	return records, nil
}

// canonicalRecord returns a record in its one spelling, or as it is with an error.
func canonicalRecord(r entities.DNSRecord) (entities.DNSRecord, error) {
	if r.Priority < 0 || r.Priority > 65535 || r.Priority != 0 && r.Type != entities.RecordMX {
		return r, fmt.Errorf("the priority %d is not valid: only an MX record has one, from 0 to 65535", r.Priority)
	}
	switch r.Type {
	case entities.RecordA, entities.RecordAAAA:
		addr, err := netip.ParseAddr(strings.TrimSpace(r.Value))
		if err != nil || addr.Zone() != "" || addr.Is4In6() || addr.Is4() != (r.Type == entities.RecordA) {
			return r, fmt.Errorf("%q is not an address for an %s record", r.Value, r.Type)
		}
		r.Value = addr.String()
	case entities.RecordCNAME, entities.RecordMX:
		if r.Type == entities.RecordMX && r.Value == "." { // RFC 7505: the name takes no mail.
			break
		}
		target, err := entities.ParseRecordName(r.Value)
		if err != nil {
			return r, fmt.Errorf("%s record: %w", r.Type, err)
		}
		r.Value = target
	case entities.RecordTXT:
		if r.Value == "" {
			return r, errors.New("a TXT record needs some text")
		}
	default:
		return r, fmt.Errorf("the record type %q is not one of %v", r.Type, r.Type.Values())
	}
	return r, nil
}

// canonical returns a sorted copy of stored records. One that we would not write stays as it is spelled.
func canonical(stored []Record) []Record {
	records := slices.Clone(stored)
	for i := range records {
		records[i].DNSRecord, _ = canonicalRecord(records[i].DNSRecord)
	}
	slices.SortFunc(records, compare)
	return records
}

// wireSize is the size of records in a compressed DNS message.
func wireSize(records []Record) (size int) {
	const header = 12
	for _, r := range records {
		switch r.Type {
		case entities.RecordA:
			size += header + 4
		case entities.RecordAAAA:
			size += header + 16
		default:
			size += header + 4 + len(r.Value) + len(r.Value)/255
		}
	}
	return size
}

// isTarget reports whether a type says where a name points.
func isTarget(t entities.RecordType) bool {
	return t == entities.RecordA || t == entities.RecordAAAA || t == entities.RecordCNAME
}

func compare(a, b Record) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Value, b.Value))
}

func same(a, b Record) bool {
	return a.DNSRecord == b.DNSRecord && a.TTL == b.TTL && a.Proxied == b.Proxied
}

func where(records []Record, keep func(Record) bool) (kept []Record) {
	for _, r := range records {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func ofType(records []Record, t entities.RecordType) []Record {
	return where(records, func(r Record) bool { return r.Type == t })
}

// without returns the records whose data is not among the sorted others.
func without(records, others []Record) []Record {
	return where(records, func(r Record) bool {
		_, found := slices.BinarySearchFunc(others, r, compare)
		return !found
	})
}

func describe(r Record) string {
	switch r.Type {
	case entities.RecordTXT:
		return fmt.Sprintf("TXT %.80q", r.Value)
	case entities.RecordMX:
		return fmt.Sprintf("MX %d %s", r.Priority, r.Value)
	}
	return string(r.Type) + " " + r.Value
}

// list names the first few records, and counts the rest.
func list(records []Record) string {
	const few = 5
	var parts []string
	for _, r := range records[:min(few, len(records))] {
		parts = append(parts, describe(r))
	}
	if len(records) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(records)-few)
	}
	return strings.Join(parts, ", ")
}
