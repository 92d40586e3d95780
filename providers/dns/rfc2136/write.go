package rfc2136

import (
	"context"
	"fmt"
	"maps"
	"slices"

	wire "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// batchBytes leaves room in a message for the signature.
const batchBytes = wire.MaxMsgSize - 512

// Write puts as many changes as fit into each update, which the server applies whole or not at all.
func (b *backend) Write(ctx context.Context, changes []dns.Change) (int, error) {
	s, err := b.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer s.close()
	updates := make([]update, len(changes))
	for i, change := range changes {
		updates[i] = newUpdate(change)
	}
	return s.write(updates)
}

// write halves a batch that is too large or is rejected, which also finds the name at fault.
func (s *session) write(updates []update) (int, error) {
	msg := s.newUpdate()
	for _, u := range updates {
		msg.Answer = append(msg.Answer, u.prerequisites...)
		msg.Ns = append(msg.Ns, u.operations...)
	}
	if len(updates) == 1 || msg.Len() <= batchBytes {
		answers, err := s.exchange(s.updateTimeout, msg)
		switch {
		case err != nil:
			return 0, err
		case answers[0].Rcode == wire.RcodeSuccess:
			return len(updates), nil
		case len(updates) == 1:
			return 0, s.rejection(updates[0].change, answers[0].Rcode)
		}
	}
	half := len(updates) / 2
	done, err := s.write(updates[:half])
	if err != nil {
		return done, err
	}
	done, err = s.write(updates[half:])
	return half + done, err
}

func (s *session) newUpdate() *wire.Msg {
	msg := new(wire.Msg).SetUpdate(s.zone + ".")
	msg.Compress = true
	return msg
}

func (s *session) rejection(c dns.Change, rcode int) error {
	// Since 9.18.28, BIND allows this many records of one type at a name unless it is told otherwise.
	const bindDefaultLimit = 100
	var hint string
	switch {
	case rcode == wire.RcodeYXRrset && becomesAlias(c):
		return &dns.ConflictError{Name: c.Name, Reason: "cannot be an alias: a CNAME must stand alone, and the name holds records of another type, such as CAA or SRV, or has just been changed by someone else"}
	case rcode == wire.RcodeYXRrset || rcode == wire.RcodeNXRrset:
		return &dns.ConflictError{Name: c.Name, Reason: "was changed by someone else after it was read, and is left as it is; run again"}
	case rcode == wire.RcodeRefused:
		hint = fmt.Sprintf("; check that key %q may update it and the TXT record %s, and see the server's log", relative(s.keyName), dns.MarkName(c.Name))
	case rcode == wire.RcodeServerFailure && len(c.After.Records) > bindDefaultLimit:
		hint = fmt.Sprintf("; the name would have %d records, and BIND allows %d of a type unless the zone's max-records-per-type is raised", len(c.After.Records), bindDefaultLimit)
	default:
		hint = "; see the server's log"
	}
	return fmt.Errorf("DNS server %s did not update %s (%s)%s", s.server, c.Name, wire.RcodeToString[rcode], hint)
}

// update is one change as the sections of an RFC 2136 message.
type update struct {
	change                    dns.Change
	prerequisites, operations []wire.RR
}

func newUpdate(c dns.Change) update {
	u := update{change: c}
	edits := c.Edits()
	for _, rrtype := range mustBeAbsent(c) {
		u.prerequisites = append(u.prerequisites, absent(c.Name, rrtype))
	}
	markName := dns.MarkName(c.Name)
	if len(c.Before.Marks) == 0 {
		u.prerequisites = append(u.prerequisites, absent(markName, wire.TypeTXT), absent(markName, wire.TypeCNAME))
	}
	for _, mark := range c.Before.Marks {
		mark.TTL = 0
		u.prerequisites = append(u.prerequisites, toWire(markName, mark))
	}
	// Deletions go first: a server silently drops a record that would stand beside a CNAME, and the reverse.
	for _, e := range edits {
		if len(e.Before) > 0 {
			u.operations = append(u.operations, &wire.ANY{Hdr: header(e.Name, wireType(e.Type), wire.ClassANY)})
		}
	}
	for _, e := range edits {
		for _, r := range e.After {
			u.operations = append(u.operations, toWire(e.Name, r))
		}
	}
	return u
}

// mustBeAbsent returns the types that were not at the name, and whose appearance would have changed the plan.
func mustBeAbsent(c dns.Change) []uint16 {
	if len(c.After.Marks) == 0 {
		return nil
	}
	types := map[uint16]bool{wire.TypeA: true, wire.TypeAAAA: true, wire.TypeCNAME: true}
	for _, r := range c.After.Records {
		types[wireType(r.Type)] = true
	}
	if becomesAlias(c) {
		// Beside a type that we never read, the old records would go and the CNAME would be dropped.
		for rrtype := range wire.TypeToString {
			types[rrtype] = excludesAlias(rrtype)
		}
	}
	for _, r := range c.Before.Records {
		delete(types, wireType(r.Type))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(types)), func(t uint16) bool { return !types[t] })
}

func becomesAlias(c dns.Change) bool {
	isAlias := func(r dns.Record) bool { return r.Type == entities.RecordCNAME }
	return slices.ContainsFunc(c.After.Records, isAlias) && !slices.ContainsFunc(c.Before.Records, isAlias)
}

// excludesAlias reports whether a type is data that cannot stand beside a CNAME, as DNSSEC's records can.
func excludesAlias(rrtype uint16) bool {
	switch rrtype {
	case wire.TypeNone, wire.TypeReserved, wire.TypeOPT, wire.TypeRRSIG, wire.TypeNSEC, wire.TypeNSEC3, wire.TypeSIG, wire.TypeNXT, wire.TypeKEY:
		return false
	}
	const firstMetaType, lastMetaType = 128, 255
	return rrtype < firstMetaType || rrtype > lastMetaType
}

// absent is the prerequisite that a name has no record of a type, or none at all for TypeANY.
func absent(name string, rrtype uint16) wire.RR {
	return &wire.ANY{Hdr: header(name, rrtype, wire.ClassNONE)}
}
