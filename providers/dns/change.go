package dns

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

// Change takes one name from one state to another.
type Change struct {
	// Name is in canonical form.
	Name string
	// Sentence tells the user what the change does, in one line.
	Sentence string
	// Before and After are the whole contents, sorted, with others' records in both.
	// After has no mark when the name is released.
	Before, After Contents
}

// Edit replaces all the records of one name and type. Either side may be empty.
type Edit struct {
	Name          string
	Type          entities.RecordType
	Before, After []Record
}

// Edits returns the record sets that differ, the mark's last.
func (c Change) Edits() []Edit {
	var edits []Edit
	for _, t := range entities.RecordA.Values() {
		edits = append(edits, Edit{c.Name, t, ofType(c.Before.Records, t), ofType(c.After.Records, t)})
	}
	edits = append(edits, Edit{MarkName(c.Name), entities.RecordTXT, c.Before.Marks, c.After.Marks})
	return slices.DeleteFunc(edits, func(e Edit) bool { return slices.EqualFunc(e.Before, e.After, same) })
}

// differences says in words how our records and their mark change.
func differences(before, after []Record, was, now mark) string {
	var parts []string
	say := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	if added := without(after, before); len(added) > 0 {
		say("add %s", list(added))
	}
	if removed := without(before, after); len(removed) > 0 {
		say("remove %s", list(removed))
	}
	for _, t := range now.types {
		wanted := ofType(after, t)[0]
		for _, old := range ofType(before, t) {
			if old.Proxied != wanted.Proxied {
				say("set proxied to %t", wanted.Proxied)
			} else if old.TTL != wanted.TTL {
				say("change the TTL from %d to %d", old.TTL, wanted.TTL)
			}
		}
	}
	switch was.owner {
	case now.owner:
	case Owner{}:
		say("restore its ownership mark")
	default:
		say("take it over from unit %q of stack %q", was.owner.Unit, was.owner.Stack)
	}
	if was.visibility != now.visibility && was.visibility != "" && now.visibility != "" {
		say("move from %s to %s addresses", was.visibility, now.visibility)
	}
	if len(parts) == 0 {
		say("rewrite its ownership mark")
	}
	return strings.Join(slices.Compact(parts), "; ")
}
