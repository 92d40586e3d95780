package generate

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
)

// Descriptions returns the text for [contract.Library.Descriptions], which is all that a plugin needs to embed.
func Descriptions(library *contract.Library) ([]byte, error) {
	source, docs := newComments(), contract.Docs{}
	var describeFields func(t *contract.Type)
	describeProperty := func(p contract.Property) {
		docs[p.Symbol] = source.ofProperty(p)
		t := p.Type
		for t.Elem != nil {
			t = t.Elem
		}
		// A type that is no entity may go without a comment, as the field that holds it has one.
		if t.Symbol != "" {
			if text := source.typeComment(t.Symbol); text != "" {
				docs[t.Symbol] = text
			}
		}
		describeFields(t)
	}
	describeFields = func(t *contract.Type) {
		for _, p := range t.Properties {
			describeProperty(p)
		}
	}
	for _, unit := range library.Units {
		spec := unit.Spec()
		docs[spec.Symbol] = source.ofType(spec.Symbol)
		describeFields(spec.Settings)
		for _, port := range slices.Concat(spec.Inputs, spec.Outputs) {
			describeProperty(port.Property)
		}
	}
	for _, e := range library.EntityTypes() {
		docs[e.Type.Symbol] = source.ofType(e.Type.Symbol)
		describeFields(e.Type)
	}
	text, err := json.MarshalIndent(docs, "", "  ")
	return append(text, '\n'), errors.Join(err, library.Verify(), source.err())
}
