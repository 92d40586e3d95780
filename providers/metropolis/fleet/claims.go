package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/metrostate-io/metrostate/entities"
)

// Intents are what one unit wants of nodes, each given by id.
type Intents struct {
	Unit    string                     `json:"unit"`
	Approve []string                   `json:"approve,omitzero"`
	Remove  []string                   `json:"remove,omitzero"`
	Roles   map[string][]entities.Role `json:"roles,omitzero"`
	// Settings holds other wishes for the Subjects, which are nodes or clusters: "the label zone" is to be "a".
	Subjects []string          `json:"subjects,omitzero"`
	Settings map[string]string `json:"settings,omitzero"`
}

// A Ledger finds the units of one run that contradict each other. The zero Ledger is empty and ready.
type Ledger struct {
	mu     sync.Mutex
	wishes map[topic]wish
	first  error
}

type topic struct{ subject, aspect string }

// A wish agrees with another that has the same value. Its text continues "unit x ...".
type wish struct{ unit, value, text string }

// Declare records a unit's intents. The error names each unit that wants otherwise.
func (l *Ledger) Declare(in Intents) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wishes == nil {
		l.wishes = map[topic]wish{}
	}
	var r refusals
	declare := func(subject, aspect, value, text string) {
		if other, taken := l.wishes[topic{subject, aspect}]; !taken {
			l.wishes[topic{subject, aspect}] = wish{in.Unit, value, text}
		} else if other.value != value {
			r.refuse("units %q and %q contradict each other about %s: the first %s, and the second %s", other.unit, in.Unit, subject, other.text, text)
		}
	}
	for _, id := range in.Approve {
		declare(id, "presence", "stays", "approves it")
	}
	for _, id := range in.Remove {
		declare(id, "presence", "goes", "removes it")
	}
	for _, id := range slices.Sorted(maps.Keys(in.Roles)) {
		roles := fmt.Sprint(in.Roles[id])
		if declare(id, "roles", roles, "gives it the roles "+roles); len(in.Roles[id]) > 0 {
			declare(id, "presence", "stays", "gives it the roles "+roles)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.Settings)) {
		text := fmt.Sprintf("sets %s to %q", name, in.Settings[name])
		for _, subject := range in.Subjects {
			declare(subject, name, in.Settings[name], text)
		}
	}
	l.first = cmp.Or(l.first, r.err())
	return r.err()
}

// Declared reports whether any unit has a wish for a setting of a subject.
func (l *Ledger) Declared(subject, setting string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, declared := l.wishes[topic{subject, setting}]
	return declared
}

// Contradiction returns the first error of Declare, if there was one.
func (l *Ledger) Contradiction() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.first
}
