package entities

import "slices"

// PatchMode says what new endpoints do to a list: go before it (prepend), or take its place (replace).
type PatchMode string

const (
	Prepend PatchMode = "prepend"
	Replace PatchMode = "replace"
)

func (PatchMode) Values() []PatchMode { return []PatchMode{Prepend, Replace} }

// Visibilities returns the visibilities present in a list, the widest first.
func Visibilities[E Endpoint](list []E) []Visibility {
	return slices.DeleteFunc(Public.Values(), func(v Visibility) bool {
		return !slices.ContainsFunc(list, func(e E) bool { return e.L3().Visibility == v })
	})
}

// FilterEndpoints keeps the listed visibilities or, if none is listed, the widest one present.
// Any types narrow the result afterwards.
func FilterEndpoints[E Endpoint](list []E, filter []Visibility, types ...EndpointType) []E {
	if len(filter) == 0 {
		filter = Visibilities(list)
		filter = filter[:min(1, len(filter))]
	}
	kept := []E{}
	for _, e := range list {
		host := e.L3()
		if slices.Contains(filter, host.Visibility) && (len(types) == 0 || slices.Contains(types, host.Type)) {
			kept = append(kept, e)
		}
	}
	return kept
}

// DedupEndpoints keeps the first endpoint with each host, port and protocol.
func DedupEndpoints[E Endpoint](list []E) []E {
	type identity struct {
		host     string
		port     int
		protocol Protocol
	}
	seen := make(map[identity]bool, len(list))
	kept := make([]E, 0, len(list))
	for _, e := range list {
		l4 := widen(e)
		if id := (identity{l4.Host(), l4.Port, l4.Protocol}); !seen[id] {
			seen[id] = true
			kept = append(kept, e)
		}
	}
	return kept
}

// PatchEndpoints applies new endpoints to a list: first those given as text, then the parsed ones.
func PatchEndpoints[E Endpoint](current []E, mode PatchMode, texts []string, parsed []E) ([]E, error) {
	var patched []E
	for _, text := range texts {
		e, err := ParseEndpoint[E](text)
		if err != nil {
			return nil, err
		}
		patched = append(patched, e)
	}
	patched = append(patched, parsed...)
	if mode != Replace {
		patched = append(patched, current...)
	}
	return DedupEndpoints(patched), nil
}
