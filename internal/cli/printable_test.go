package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/entities"
)

func TestNodesCannotSteerTheTerminal(t *testing.T) {
	hostile := rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("\x1b\a\r\n\t\v\f\x7f\u009b\u202e\U000e0001\\\"")))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(hostile).Draw(t, "text")
		var row nodeRow
		row.State, row.Version, row.Labels = entities.NodeNew, text, map[string]string{text: text}
		var table, document strings.Builder
		if writeTable(&table, []nodeRow{row}) != nil || writeJSON(&document, []nodeRow{row}) != nil {
			t.Fatal("writing failed")
		}
		if strings.ContainsFunc(table.String()+document.String(), func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Errorf("a control character got through: %q %q", &table, &document)
		}
		if lines := strings.Count(table.String(), "\n"); lines != 4 {
			t.Errorf("one node made %d lines: %q", lines, &table)
		}
		var decoded []entities.Node
		if err := json.Unmarshal([]byte(document.String()), &decoded); err != nil || decoded[0].Version != text {
			t.Errorf("the JSON changed its meaning: %s: %v", &document, err)
		}
	})
}
