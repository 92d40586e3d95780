package rfc2136

import (
	"context"
	"fmt"
	"slices"
	"strings"

	wire "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// lookup is a query, and the list that its records are added to.
type lookup struct {
	name   string
	rrtype uint16
	into   *[]dns.Record
}

// Read asks for each type by itself, since servers answer ANY only in part. Each round covers all the names.
func (b *backend) Read(ctx context.Context, names []string, types ...entities.RecordType) ([]dns.Contents, error) {
	if len(types) == 0 {
		// Any query reveals an alias. TXT goes first, so that the server does not add its target's addresses.
		types = []entities.RecordType{entities.RecordTXT, entities.RecordA, entities.RecordAAAA, entities.RecordMX}
	}
	s, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()

	contents := make([]dns.Contents, len(names))
	var first, second []lookup
	for i, name := range names {
		first = append(first, lookup{name, wireType(types[0]), &contents[i].Records}, lookup{dns.MarkName(name), wire.TypeTXT, &contents[i].Marks})
	}
	settled, err := s.lookUp(first)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if !settled[2*i] {
			for _, t := range types[1:] {
				second = append(second, lookup{name, wireType(t), &contents[i].Records})
			}
		}
	}
	if _, err := s.lookUp(second); err != nil {
		return nil, err
	}

	// A mark makes its name exist, which rules out a wildcard. Any other answer may have come from one.
	var doubtful []lookup
	for i, l := range first {
		if len(*l.into) > 0 && !slices.ContainsFunc(contents[i/2].Marks, dns.IsMark) {
			doubtful = append(doubtful, l)
		}
	}
	if err := s.dropSynthesized(doubtful); err != nil {
		return nil, err
	}
	return contents, nil
}

// lookUp reports, for each lookup, whether its answer settles every other type too: the name is absent, or an alias.
func (s *session) lookUp(lookups []lookup) (settled []bool, err error) {
	queries := make([]*wire.Msg, len(lookups))
	for i, l := range lookups {
		queries[i] = &wire.Msg{Question: []wire.Question{{Name: l.name + ".", Qtype: l.rrtype, Qclass: wire.ClassINET}}}
	}
	answers, err := s.exchange(s.queryTimeout, queries...)
	if err != nil {
		return nil, err
	}
	settled = make([]bool, len(lookups))
	for i, l := range lookups {
		alias := false
		for _, rr := range answers[i].Answer {
			if r, ok := fromWire(rr); ok && strings.EqualFold(rr.Header().Name, l.name+".") {
				*l.into = append(*l.into, r)
				alias = alias || rr.Header().Rrtype == wire.TypeCNAME
			}
		}
		if problem := s.flaw(answers[i], alias); problem != "" {
			return nil, fmt.Errorf("reading %s from %s: %s", l.name, s.server, problem)
		}
		settled[i] = alias || answers[i].Rcode == wire.RcodeNameError
	}
	return settled, nil
}

// flaw says why an answer is not the whole truth about a name in our zone. After an alias, the response code and
// the authority section are about its target.
func (s *session) flaw(answer *wire.Msg, alias bool) string {
	find := func(section []wire.RR, rrtype uint16) string {
		if i := slices.IndexFunc(section, func(rr wire.RR) bool { return rr.Header().Rrtype == rrtype }); i >= 0 {
			return relative(strings.ToLower(section[i].Header().Name))
		}
		return ""
	}
	soa, ns, dname := find(answer.Ns, wire.TypeSOA), find(answer.Ns, wire.TypeNS), find(answer.Answer[:min(1, len(answer.Answer))], wire.TypeDNAME)
	switch {
	case answer.Truncated:
		return "the answer was truncated; the name has more records than a DNS message holds"
	case dname != "":
		return "the name is redirected by the DNAME record of " + dname
	case alias && answer.Authoritative:
		return ""
	case answer.Rcode == wire.RcodeRefused:
		return fmt.Sprintf("the query was refused (REFUSED); check that the server serves the zone %s, and lets key %q query it", s.zone, relative(s.keyName))
	case answer.Rcode != wire.RcodeSuccess && answer.Rcode != wire.RcodeNameError:
		return "the server answered " + wire.RcodeToString[answer.Rcode]
	case !answer.Authoritative && strings.HasSuffix(ns, "."+s.zone):
		return fmt.Sprintf("%s is delegated to other servers, so the name is not in the zone %s", ns, s.zone)
	case !answer.Authoritative:
		return "the server is not authoritative for the zone " + s.zone
	case soa != "" && soa != s.zone:
		return fmt.Sprintf("the name is in the zone %s, not %s", soa, s.zone)
	}
	return ""
}

// dropSynthesized empties the lookups that a wildcard answered. A query cannot tell, but a prerequisite sees only
// stored names, so it sends updates that hold nothing else and so change nothing.
func (s *session) dropSynthesized(lookups []lookup) error {
	if len(lookups) == 0 {
		return nil
	}
	probe := s.newUpdate()
	for _, l := range lookups {
		probe.Answer = append(probe.Answer, absent(l.name, wire.TypeANY))
	}
	if probe.Len() <= batchBytes {
		answers, err := s.exchange(s.queryTimeout, probe)
		if err != nil {
			return err
		}
		switch rcode := answers[0].Rcode; {
		case rcode == wire.RcodeSuccess:
			for _, l := range lookups {
				*l.into = nil
			}
			return nil
		case rcode != wire.RcodeYXDomain:
			return fmt.Errorf("%s has records and no ownership mark, and asking %s whether they come from a wildcard gave %s; check that key %q may update the zone",
				lookups[0].name, s.server, wire.RcodeToString[rcode], relative(s.keyName))
		case len(lookups) == 1:
			return nil
		}
	}
	half := len(lookups) / 2
	if err := s.dropSynthesized(lookups[:half]); err != nil {
		return err
	}
	return s.dropSynthesized(lookups[half:])
}
