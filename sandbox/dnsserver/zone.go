package dnsserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// rrset holds the records of one name and type, by their data. Stored records are never
// modified, so replies may share them.
type rrset struct {
	ttl     uint32
	records map[string]dns.RR
}

// zone is the data served. Every name in it is canonical.
type zone struct {
	origin string
	nodes  map[string]map[uint16]*rrset
	// occupied counts the nodes at or below each name, which is what makes an empty non-terminal exist.
	occupied map[string]int
}

func newZone(origin string) *zone {
	z := &zone{origin: origin, nodes: map[string]map[uint16]*rrset{}, occupied: map[string]int{}}
	header := func(rrtype uint16) dns.RR_Header {
		return dns.RR_Header{Name: origin, Rrtype: rrtype, Class: dns.ClassINET, Ttl: 60}
	}
	z.add(&dns.SOA{Hdr: header(dns.TypeSOA), Ns: "localhost.", Mbox: "hostmaster." + origin, Serial: 1, Refresh: 3600, Retry: 600, Expire: 86400, Minttl: 60})
	z.add(&dns.NS{Hdr: header(dns.TypeNS), Ns: "localhost."})
	return z
}

// identity is the record's data in a form that is equal for equal records.
func identity(rr dns.RR) string {
	data := strings.TrimPrefix(rr.String(), rr.Header().String())
	switch rr.(type) {
	case *dns.CNAME, *dns.MX, *dns.NS, *dns.PTR, *dns.SRV:
		return strings.ToLower(data)
	}
	return data
}

func parent(name string) string {
	next, end := dns.NextLabel(name, 0)
	if end {
		return "."
	}
	return name[next:]
}

func (z *zone) contains(name string) bool { return dns.IsSubDomain(z.origin, name) }

func (z *zone) occupy(name string, delta int) {
	for ; len(name) >= len(z.origin); name = parent(name) {
		if z.occupied[name] += delta; z.occupied[name] == 0 {
			delete(z.occupied, name)
		}
	}
}

// get returns sorted copies of the records of one type, or of all for TypeANY.
func (z *zone) get(name string, rrtype uint16) (out []dns.RR) {
	node := z.nodes[name]
	for _, t := range slices.Sorted(maps.Keys(node)) {
		if t != rrtype && rrtype != dns.TypeANY {
			continue
		}
		for _, id := range slices.Sorted(maps.Keys(node[t].records)) {
			rr := dns.Copy(node[t].records[id])
			rr.Header().Ttl = node[t].ttl
			out = append(out, rr)
		}
	}
	return out
}

// add follows RFC 2136, section 3.4.2.2: a record that would put a CNAME beside other data is
// dropped without an error. It reports whether the record was taken. The whole set gets its TTL.
func (z *zone) add(rr dns.RR) bool {
	name, rrtype := dns.CanonicalName(rr.Header().Name), rr.Header().Rrtype
	node := z.nodes[name]
	if len(node) > 0 && (node[dns.TypeCNAME] != nil) != (rrtype == dns.TypeCNAME) || rrtype == dns.TypeSOA && name != z.origin {
		return false
	}
	if node == nil {
		node = map[uint16]*rrset{}
		z.nodes[name] = node
		z.occupy(name, 1)
	}
	if node[rrtype] == nil || rrtype == dns.TypeCNAME || rrtype == dns.TypeSOA {
		node[rrtype] = &rrset{records: map[string]dns.RR{}}
	}
	rr = dns.Copy(rr)
	rr.Header().Name = name
	node[rrtype].ttl = rr.Header().Ttl
	node[rrtype].records[identity(rr)] = rr
	return true
}

// removeSet spares the zone's own SOA and NS records.
func (z *zone) removeSet(name string, rrtype uint16) {
	node := z.nodes[name]
	if node[rrtype] == nil || name == z.origin && (rrtype == dns.TypeSOA || rrtype == dns.TypeNS) {
		return
	}
	if delete(node, rrtype); len(node) == 0 {
		delete(z.nodes, name)
		z.occupy(name, -1)
	}
}

// remove reports whether the record was there.
func (z *zone) remove(rr dns.RR) bool {
	name, rrtype, id := dns.CanonicalName(rr.Header().Name), rr.Header().Rrtype, identity(rr)
	set := z.nodes[name][rrtype]
	if set == nil || set.records[id] == nil {
		return false
	}
	if len(set.records) == 1 {
		z.removeSet(name, rrtype)
	} else {
		delete(set.records, id)
	}
	return true
}

func (z *zone) advanceSerial() {
	soa := z.get(z.origin, dns.TypeSOA)[0].(*dns.SOA)
	soa.Serial++
	z.add(soa)
}

func (z *zone) parse(text string) ([]dns.RR, error) {
	parser := dns.NewZoneParser(strings.NewReader(text), z.origin, "")
	parser.SetDefaultTTL(300)
	var records []dns.RR
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		if !z.contains(rr.Header().Name) {
			return nil, fmt.Errorf("%s is outside the zone %s", rr.Header().Name, z.origin)
		}
		records = append(records, rr)
	}
	return records, parser.Err()
}
