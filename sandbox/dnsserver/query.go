package dnsserver

import "github.com/miekg/dns"

// query answers as RFC 1034, section 4.3.2 does, with the wildcard rules of RFC 4592.
func (s *Server) query(q dns.Question, reply *dns.Msg) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	z, name := s.zone, dns.CanonicalName(q.Name)
	if s.refuseReads || !z.contains(name) || q.Qclass != dns.ClassINET || q.Qtype == dns.TypeAXFR || q.Qtype == dns.TypeIXFR {
		reply.Rcode = dns.RcodeRefused
		return
	}
	for seen := map[string]bool{}; z.contains(name) && !seen[name]; {
		seen[name] = true
		if reply.Ns = z.delegation(name); reply.Ns != nil {
			return
		}
		reply.Authoritative = true
		source := z.source(name)
		records := z.get(source, q.Qtype)
		follow := len(records) == 0
		if follow {
			records = z.get(source, dns.TypeCNAME)
		}
		if len(records) == 0 {
			if z.occupied[source] == 0 {
				reply.Rcode = dns.RcodeNameError
			}
			reply.Ns = z.get(z.origin, dns.TypeSOA)
			return
		}
		for _, rr := range records {
			rr.Header().Name = name
		}
		reply.Answer = append(reply.Answer, records...)
		if !follow {
			return
		}
		name = dns.CanonicalName(records[0].(*dns.CNAME).Target)
	}
}

// delegation returns the NS records of the highest zone cut at or above name.
func (z *zone) delegation(name string) (servers []dns.RR) {
	for ; name != z.origin; name = parent(name) {
		if ns := z.get(name, dns.TypeNS); ns != nil {
			servers = ns
		}
	}
	return servers
}

// source is the name that answers for name: itself if it exists, else the wildcard of its closest encloser.
func (z *zone) source(name string) string {
	encloser := name
	for z.occupied[encloser] == 0 {
		encloser = parent(encloser)
	}
	if encloser == name {
		return name
	}
	return "*." + encloser
}
