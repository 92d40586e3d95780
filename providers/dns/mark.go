package dns

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

const markVersion = "v=metrostate1"

// MarkName is the name of the TXT record that says who owns a name. It is apart from the name because
// nothing can stand beside a CNAME.
func MarkName(name string) string {
	if parent, ok := strings.CutPrefix(name, "*."); ok {
		return "_metrostate-wildcard." + parent
	}
	return "_metrostate." + name
}

// IsMark reports whether a record is a mark of this version.
func IsMark(r Record) bool {
	_, ok := parseMark(r)
	return ok
}

// name is the unit as the user wrote it, without what follows "#" to tell its kind.
func (o Owner) name() string {
	name, _, _ := strings.Cut(o.Unit, "#")
	return name
}

type mark struct {
	owner      Owner
	types      []entities.RecordType
	visibility entities.Visibility
}

// String escapes every value, so that none can pass for another field or need quoting in a zone file.
func (m mark) String() string {
	types := make([]string, len(m.types))
	for i, t := range m.types {
		types[i] = string(t)
	}
	text := fmt.Sprintf("%s stack=%s unit=%s id=%s types=%s", markVersion,
		url.QueryEscape(m.owner.Stack), url.QueryEscape(m.owner.Unit), url.QueryEscape(m.owner.ID), strings.Join(types, ","))
	if m.visibility != "" {
		text += " visibility=" + url.QueryEscape(string(m.visibility))
	}
	return text
}

func parseMark(r Record) (mark, bool) {
	text, ok := strings.CutPrefix(r.Value, markVersion+" ")
	fields, err := url.ParseQuery(strings.ReplaceAll(text, " ", "&"))
	m := mark{
		owner:      Owner{Stack: fields.Get("stack"), Unit: fields.Get("unit"), ID: fields.Get("id")},
		visibility: entities.Visibility(fields.Get("visibility")),
	}
	for t := range strings.SplitSeq(fields.Get("types"), ",") {
		m.types = append(m.types, entities.RecordType(t))
	}
	return m, ok && err == nil && r.Type == entities.RecordTXT && m.owner.ID != ""
}

func (m mark) covers(r Record) bool { return slices.Contains(m.types, r.Type) }

// claim returns the mark of a name that belongs to one of owners, the first of whom is the current one.
// It returns the zero mark for an unmarked name, and a conflict for any other.
func claim(name string, marks []Record, owners []Owner) (mark, error) {
	var ours mark
	for _, r := range marks {
		m, ok := parseMark(r)
		us, them := owners[0], m.owner
		var reason string
		switch {
		case !ok:
			reason = fmt.Sprintf("cannot be claimed: %s holds %s, which is not an ownership mark that this version can read", MarkName(name), describe(r))
		case slices.Contains(owners, them) && len(marks) == 1:
			ours = m
			continue
		case slices.Contains(owners, them):
			continue
		case them.Stack == us.Stack && them.ID == us.ID && them.name() == us.name():
			reason = fmt.Sprintf("belongs to unit %q as it was under another type or parent; in Go, give it a Pulumi alias; in a graph, remove the name in one update and add it in the next", them.name())
		case them.Stack == us.Stack && them.ID == us.ID:
			reason = fmt.Sprintf("belongs to unit %q of this stack; if %q is that unit under a new name, give it renamedFrom: %s (in Go, a Pulumi alias)", them.name(), us.name(), them.name())
		case them.Stack == us.Stack:
			reason = fmt.Sprintf("belongs to unit %q of another stack that is also called %q; if that stack is gone, delete its records and the TXT record %s by hand", them.Unit, them.Stack, MarkName(name))
		default:
			reason = fmt.Sprintf("belongs to unit %q of stack %q, as the TXT record %s says; remove it from that stack first", them.Unit, them.Stack, MarkName(name))
		}
		return mark{}, &ConflictError{name, reason}
	}
	if len(marks) > 1 {
		return mark{}, &ConflictError{name, fmt.Sprintf("has %d ownership marks at %s; delete all but one", len(marks), MarkName(name))}
	}
	return ours, nil
}
