package cli

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// printable replaces every character that could steer a terminal, other than those in keep, with its JSON escape.
// So JSON text keeps its meaning.
func printable(text, keep string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || strings.ContainsRune(keep, r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}
