package dnsserver

import (
	"maps"

	"github.com/miekg/dns"
)

// update carries out RFC 2136, section 3, and returns the response code. Nothing changes unless it is success.
func (s *Server) update(req *dns.Msg, signed bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	z, q := s.zone, req.Question[0]
	switch {
	case q.Qtype != dns.TypeSOA:
		return dns.RcodeFormatError
	case dns.CanonicalName(q.Name) != z.origin || q.Qclass != dns.ClassINET:
		return dns.RcodeNotAuth
	case !signed || s.refuseWrites:
		return dns.RcodeRefused
	}
	if rcode := z.checkPrerequisites(req.Answer); rcode != dns.RcodeSuccess {
		return rcode
	}
	for _, rr := range req.Ns {
		if !z.contains(rr.Header().Name) {
			return dns.RcodeNotZone
		}
		if !wellFormedUpdate(rr.Header()) {
			return dns.RcodeFormatError
		}
	}
	if len(req.Ns) == 0 {
		return dns.RcodeSuccess
	}
	for _, rr := range req.Ns {
		z.apply(rr)
	}
	z.advanceSerial()
	s.writes++
	if s.save() != nil {
		return dns.RcodeServerFailure
	}
	return dns.RcodeSuccess
}

func wellFormedUpdate(h *dns.RR_Header) bool {
	if h.Rrtype == dns.TypeAXFR || h.Rrtype == dns.TypeMAILA || h.Rrtype == dns.TypeMAILB {
		return false
	}
	switch h.Class {
	case dns.ClassINET:
		return h.Rrtype != dns.TypeANY && h.Rdlength > 0
	case dns.ClassANY:
		return h.Ttl == 0 && h.Rdlength == 0
	case dns.ClassNONE:
		return h.Ttl == 0 && h.Rrtype != dns.TypeANY && h.Rdlength > 0
	}
	return false
}

func (z *zone) apply(rr dns.RR) {
	switch h := rr.Header(); h.Class {
	case dns.ClassINET:
		z.add(rr)
	case dns.ClassNONE:
		z.remove(rr)
	case dns.ClassANY:
		name := dns.CanonicalName(h.Name)
		for rrtype := range z.nodes[name] {
			if h.Rrtype == rrtype || h.Rrtype == dns.TypeANY {
				z.removeSet(name, rrtype)
			}
		}
	}
}

// checkPrerequisites looks at stored names only: wildcards and CNAMEs play no part.
func (z *zone) checkPrerequisites(prerequisites []dns.RR) int {
	type key struct {
		name   string
		rrtype uint16
	}
	exact := map[key]map[string]dns.RR{}
	for _, rr := range prerequisites {
		h := rr.Header()
		name := dns.CanonicalName(h.Name)
		present, ifMissing, ifPresent := z.nodes[name][h.Rrtype] != nil, dns.RcodeNXRrset, dns.RcodeYXRrset
		if h.Rrtype == dns.TypeANY {
			present, ifMissing, ifPresent = z.nodes[name] != nil, dns.RcodeNameError, dns.RcodeYXDomain
		}
		switch {
		case h.Ttl != 0:
			return dns.RcodeFormatError
		case !z.contains(name):
			return dns.RcodeNotZone
		case h.Class == dns.ClassINET && h.Rdlength > 0:
			k := key{name, h.Rrtype}
			if exact[k] == nil {
				exact[k] = map[string]dns.RR{}
			}
			exact[k][identity(rr)] = rr
		case h.Rdlength != 0 || h.Class != dns.ClassANY && h.Class != dns.ClassNONE:
			return dns.RcodeFormatError
		case h.Class == dns.ClassANY && !present:
			return ifMissing
		case h.Class == dns.ClassNONE && present:
			return ifPresent
		}
	}
	for k, want := range exact {
		set := z.nodes[k.name][k.rrtype]
		if set == nil || !maps.EqualFunc(set.records, want, func(_, _ dns.RR) bool { return true }) {
			return dns.RcodeNXRrset
		}
	}
	return dns.RcodeSuccess
}
