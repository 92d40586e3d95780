package dns

import (
	"errors"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
)

// Plan returns the changes that publish the desired names and then remove the released ones. It does no I/O.
//
// Names marked by an owner in formerly count as ours, and are marked anew. A released name that is also desired
// stays, and one that is not ours is left alone. If anything is refused there are no changes, and the error
// joins every reason; those about the state of the zone are each a [ConflictError].
func Plan(owner Owner, formerly []Owner, desired []Name, release []string, observed Observed) ([]Change, error) {
	if owner.Stack == "" || owner.Unit == "" || owner.ID == "" {
		return nil, errors.New("the owner of DNS names needs a stack, a unit and an id")
	}
	p := planner{owners: append([]Owner{owner}, formerly...), limits: observed.Limits}
	var changes []Change
	var refusals []error
	add := func(name string, plan func(before Contents) (Change, error)) {
		contents, read := observed.Names[name]
		if !read {
			refusals = append(refusals, fmt.Errorf("%s was not read before planning", name))
			return
		}
		change, err := plan(Contents{canonical(contents.Records), canonical(contents.Marks), contents.Delegation})
		if err != nil {
			refusals = append(refusals, err)
		} else if len(change.Edits()) > 0 {
			changes = append(changes, change)
		}
	}

	planned := map[string]bool{}
	for _, n := range desired {
		var err error
		if n.Name, err = p.limits.canonicalName(n.Name); err != nil {
			refusals = append(refusals, err)
		} else if planned[n.Name] {
			refusals = append(refusals, fmt.Errorf("%s is given twice", n.Name))
		} else {
			planned[n.Name] = true
			add(n.Name, func(before Contents) (Change, error) { return p.publish(n, before) })
		}
	}
	for _, text := range release {
		// A name that the zone cannot hold was never published in it.
		if name, err := p.limits.canonicalName(text); err == nil && !planned[name] {
			planned[name] = true
			add(name, func(before Contents) (Change, error) { return p.release(name, before), nil })
		}
	}
	if len(refusals) > 0 {
		return nil, errors.Join(refusals...)
	}
	return changes, nil
}

type planner struct {
	// owners holds the current owner, then the former ones.
	owners []Owner
	limits Limits
}

func (p planner) publish(n Name, before Contents) (Change, error) {
	wanted, err := p.limits.store(n)
	if err != nil {
		return Change{}, fmt.Errorf("%s: %w", n.Name, err)
	}
	now := mark{owner: p.owners[0], types: typesOf(wanted), visibility: n.Visibility}
	marks := []Record{{DNSRecord: entities.DNSRecord{Type: entities.RecordTXT, Value: now.String()}, TTL: p.limits.DefaultTTL}}
	if size := wireSize(wanted) + wireSize(marks) + wireSize(before.Marks); size > maxNameBytes {
		return Change{}, fmt.Errorf("%s: its %d records take %d bytes, and a DNS message has room for %d; spread them over several names",
			n.Name, len(wanted), size, maxNameBytes)
	}

	if before.Delegation != "" {
		return Change{}, &ConflictError{n.Name, fmt.Sprintf("would not be served: %s is delegated to other name servers; wire in the provider of that zone", before.Delegation)}
	}
	was, err := claim(n.Name, before.Marks, p.owners)
	if err != nil {
		return Change{}, err
	}
	if n.Published {
		// Sets that hold nothing but what we want have lost their mark, and are safe to take back.
		for _, t := range now.types {
			if len(without(ofType(before.Records, t), wanted)) == 0 {
				was.types = append(was.types, t)
			}
		}
	}
	ours := where(before.Records, was.covers)
	others := where(before.Records, func(r Record) bool { return !was.covers(r) })
	if clash := where(others, func(r Record) bool { return isTarget(r.Type) || now.covers(r) }); len(clash) > 0 {
		return Change{}, &ConflictError{n.Name, fmt.Sprintf("already holds %s, which no ownership mark covers; delete that by hand, or choose another name", list(clash))}
	}
	becomesAlias := wanted[0].Type == entities.RecordCNAME && len(ofType(ours, entities.RecordCNAME)) == 0
	if becomesAlias && len(others) > 0 && n.Name != p.limits.Zone {
		return Change{}, &ConflictError{n.Name, fmt.Sprintf("cannot be an alias of %s: a CNAME must stand alone, and the name also holds %s", wanted[0].Value, list(others))}
	}
	if !n.Pinned && was.visibility != "" && n.Visibility != "" && was.visibility != n.Visibility {
		return Change{}, &ConflictError{n.Name, fmt.Sprintf(
			"is published with %[1]s addresses, and would move to %[2]s ones; set the endpoint filter to [%[1]s] to keep it as it is, or to [%[2]s] to move it",
			was.visibility, n.Visibility)}
	}

	change := Change{Name: n.Name, Before: before, After: Contents{Records: slices.SortedFunc(slices.Values(slices.Concat(others, wanted)), compare), Marks: marks}}
	if len(before.Marks) == 1 && before.Marks[0].Value == marks[0].Value {
		change.After.Marks = before.Marks
	}
	if len(before.Marks)+len(ours) == 0 {
		change.Sentence = fmt.Sprintf("publish %s: %s", n.Name, list(wanted))
	} else {
		change.Sentence = fmt.Sprintf("update %s: %s", n.Name, differences(ours, wanted, was, now))
	}
	return change, nil
}

// release returns a change with no edits for a name that is not ours.
func (p planner) release(name string, before Contents) Change {
	was, err := claim(name, before.Marks, p.owners)
	if err != nil {
		return Change{}
	}
	change := Change{Name: name, Before: before, Sentence: "remove the ownership mark of " + name}
	change.After.Records = where(before.Records, func(r Record) bool { return !was.covers(r) })
	if ours := where(before.Records, was.covers); len(ours) > 0 {
		change.Sentence = fmt.Sprintf("remove %s: %s", name, list(ours))
	}
	return change
}

func typesOf(sorted []Record) []entities.RecordType {
	types := make([]entities.RecordType, len(sorted))
	for i, r := range sorted {
		types[i] = r.Type
	}
	return slices.Compact(types)
}
