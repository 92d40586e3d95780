package dns

import (
	"strconv"
	"strings"
)

// Unescape undoes the \X and \DDD escapes of text in a zone file.
func Unescape(text string) string {
	var out strings.Builder
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !escaped || rest == "" {
			return out.String()
		}
		digits := rest[:min(3, len(rest))]
		if code, err := strconv.ParseUint(digits, 10, 8); err == nil {
			out.WriteByte(byte(code))
			text = rest[len(digits):]
		} else {
			out.WriteByte(rest[0])
			text = rest[1:]
		}
	}
}
