package contract

import (
	"errors"
	"strings"
)

// Pulumi cannot fail one output of a remote component, and to leave it out would read as "none" or "use your default":
// a name would lose its records, or a Kubernetes provider turn to ~/.kube/config. So a [Missing] output crosses
// as a text with the reason, which no list or credential can be mistaken for, and fails the unit that reads it.
const missingPrefix = "<missing output> "

// send prepares a wire for another process.
func send(f future, t *Type) future {
	return compute(func(r *Reader) (tree, error) {
		value, err := r.try(f)
		if _, missing := errors.AsType[missingError](err); !missing {
			return value, err
		}
		return t.filledWith(missingPrefix + err.Error()), nil
	})
}

// filledWith puts a text in every field, as JavaScript reads a field of a text as undefined.
func (t *Type) filledWith(text string) tree {
	if t.Kind != KindObject {
		return text
	}
	object := map[string]tree{}
	for _, p := range t.Properties {
		object[p.Name] = p.Type.filledWith(text)
	}
	return object
}

// missingIn returns the [Missing] error that a value from another process stands for, or holds a part of.
func missingIn(value tree) error {
	for _, text := range secretTexts(value, true) {
		if reason, ok := strings.CutPrefix(text, missingPrefix); ok {
			return Missing(errors.New(reason))
		}
	}
	return nil
}
