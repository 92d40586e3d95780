package graph

import (
	"slices"
	"strings"
	"testing"
)

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"a.${config:b}.c", "$${env:A}", "$$${x", "${ env : A }${file:/b:c}", "${", "a$", "${env:A$}{"} {
		f.Add(seed)
	}
	escape := func(text string) string { return strings.ReplaceAll(text, "${", "$${") }
	f.Fuzz(func(t *testing.T, text string) {
		if parts, err := splitReferences(escape(text)); err != nil || text != "" && !slices.Equal(parts, []part{{text: text}}) {
			t.Fatalf("escaped, it gives %q and %v", parts, err)
		}
		parts, err := splitReferences(text)
		if err != nil {
			return
		}
		var written strings.Builder
		for _, p := range parts {
			if p.source == "" {
				written.WriteString(escape(p.text))
			} else {
				written.WriteString(p.String())
			}
		}
		if again, err := splitReferences(written.String()); err != nil || !slices.Equal(parts, again) {
			t.Fatalf("it gives %q, but written out it gives %q and %v", parts, again, err)
		}
	})
}
