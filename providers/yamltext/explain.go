package yamltext

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	syntaxError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	spacedReference = regexp.MustCompile(`\$\{\w+: `)
	bareReference   = regexp.MustCompile(`(?:^|[\[{,:])\s*[^\s"'\[{,]*\$\{`)
	// YAML takes the brackets for a list, and a colon at either end for that of a key.
	bareIPv6  = regexp.MustCompile(`(?:^|[\s\[,])(?:(?:\w+://)?\[[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:.]*\]|::[[:xdigit:]]|[[:xdigit:]:]+::(?:[\s,\]]|$))`)
	emptyItem = regexp.MustCompile(`[\[,]\s*,`)
)

// BareIPv6 is the message for an address that YAML does not read as text.
const BareIPv6 = `this IPv6 address needs quotes, as in "[2001:db8::1]:53"`

// NoBreakSpace is the message for a line that was pasted from a web page.
const NoBreakSpace = "this line has a no-break space; YAML needs ordinary ones"

// explain finds and words a syntax error, without any of the file's text.
func explain(text []byte, err error) *Error {
	match := syntaxError.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(match[1])
	cause := match[2]
	number := max(reported, 1)

	// The parser names the line where the enclosing block starts, or none. The fault is on the first line with
	// which the file fails in the same way. That search would be slow in a very large file.
	if z := Estimate(text); z.Bytes <= 1<<20 && z.Values <= 25_000 {
		number = 1 + sort.Search(bytes.Count(text, []byte("\n")), func(i int) bool {
			_, partial := decodeDocuments(firstLines(text, i+1))
			return partial != nil && partial.Error() == err.Error()
		})
	}
	start := len(firstLines(text, number-1))
	line, above := string(firstLines(text[start:], 1)), string(text[len(firstLines(text, number-2)):start])
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	at := func(message string) *Error { return &Error{number, len(indent) + 1, message} }
	switch {
	case strings.Contains(cause, "max depth"):
		return at(tooDeep)
	case !utf8.ValidString(line):
		return at("this line is not UTF-8; save the file as UTF-8")
	case strings.Contains(indent, "\t"):
		return &Error{number, strings.Index(indent, "\t") + 1, "this line is indented with a tab; YAML needs spaces"}
	case strings.HasPrefix(line[len(indent):], "-\t"):
		return at("this line has a tab after its dash; YAML needs a space")
	case strings.Contains(line, "\u00a0"):
		return at(NoBreakSpace)
	case strings.Contains(above, ":\u00a0"):
		return &Error{number - 1, 1, NoBreakSpace}
	case strings.HasPrefix(line, "```"):
		return at("this line is a Markdown fence; remove it")
	case strings.Contains(cause, "cannot start any token"):
		return at("text that starts with @, % or ` needs quotes")
	case strings.Contains(cause, "expected ','") && bareReference.MatchString(line):
		return at(`a reference inside [ ] or { } needs quotes, as in ["${env:NAME}"]`)
	case spacedReference.MatchString(line):
		return at("a reference has no space after its colon")
	case bareIPv6.MatchString(line):
		return at(BareIPv6)
	case emptyItem.MatchString(line):
		return at("this list has an empty entry between its commas")
	case strings.HasPrefix(cause, "unknown anchor"):
		return at("this alias has no anchor above it; text that starts with * needs quotes")
	case strings.Contains(cause, "alphabetic or numeric"):
		return at("text that starts with * or & needs quotes")
	case strings.Contains(cause, "expected key"), strings.Contains(cause, "'-' indicator"), strings.Contains(cause, "not allowed in this context"):
		return at("invalid YAML: " + cause + "; check the indentation and the colons here and on the line above")
	case strings.Contains(cause, "end of stream"):
		return at("invalid YAML: a quote is never closed")
	}
	return at("invalid YAML: " + cause)
}

func firstLines(text []byte, count int) []byte {
	end := 0
	for line := range bytes.Lines(text) {
		if count--; count < 0 {
			break
		}
		end += len(line)
	}
	return text[:end]
}
