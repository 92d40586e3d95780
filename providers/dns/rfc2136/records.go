package rfc2136

import (
	"net"
	"slices"
	"strings"

	wire "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

func header(name string, rrtype, class uint16) wire.RR_Header {
	return wire.RR_Header{Name: name + ".", Rrtype: rrtype, Class: class}
}

func wireType(t entities.RecordType) uint16 { return wire.StringToType[string(t)] }

func toWire(name string, r dns.Record) wire.RR {
	h := header(name, wireType(r.Type), wire.ClassINET)
	h.Ttl = uint32(r.TTL)
	switch r.Type {
	case entities.RecordA:
		return &wire.A{Hdr: h, A: net.ParseIP(r.Value)}
	case entities.RecordAAAA:
		return &wire.AAAA{Hdr: h, AAAA: net.ParseIP(r.Value)}
	case entities.RecordCNAME:
		return &wire.CNAME{Hdr: h, Target: wire.Fqdn(r.Value)}
	case entities.RecordMX:
		return &wire.MX{Hdr: h, Preference: uint16(r.Priority), Mx: wire.Fqdn(r.Value)}
	}
	if r.Handle != "" {
		return &wire.TXT{Hdr: h, Txt: strings.Split(r.Handle, "\n")}
	}
	txt := &wire.TXT{Hdr: h}
	for chunk := range slices.Chunk([]byte(r.Value), 255) {
		txt.Txt = append(txt.Txt, strings.ReplaceAll(string(chunk), `\`, `\\`))
	}
	return txt
}

// fromWire reports false for a type that we do not manage.
func fromWire(rr wire.RR) (dns.Record, bool) {
	r := dns.Record{TTL: int(rr.Header().Ttl)}
	r.Type = entities.RecordType(wire.TypeToString[rr.Header().Rrtype])
	switch rr := rr.(type) {
	case *wire.A:
		r.Value = rr.A.String()
	case *wire.AAAA:
		r.Value = rr.AAAA.String()
	case *wire.CNAME:
		r.Value = relative(rr.Target)
	case *wire.MX:
		r.Value, r.Priority = relative(rr.Mx), int(rr.Preference)
	case *wire.TXT:
		// The handle keeps the division into strings, which a prerequisite must match. They hold no raw newline.
		r.Value, r.Handle = dns.Unescape(strings.Join(rr.Txt, "")), strings.Join(rr.Txt, "\n")
	default:
		return r, false
	}
	return r, true
}
