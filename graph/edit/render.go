package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/metrostate-io/metrostate/graph"
)

// A style is a file's way of writing YAML, which new text follows.
type style struct {
	eol string
	// step indents a map under its key, and dashStep a list.
	step, dashStep int
	// blockLists says that the file writes even short lists with dashes.
	blockLists bool
	// quoteLines rules out | for text of several lines.
	quoteLines bool
}

func styleOf(text string) style {
	st := style{eol: "\n", dashStep: -1}
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		st.eol = "\r\n"
	}
	above := 0
	for line := range strings.Lines(text) {
		indent, content := indentOf(line), strings.TrimSpace(line)
		if content == "" || content[0] == '#' {
			continue
		}
		if dash := strings.HasPrefix(content, "- "); dash && st.dashStep < 0 {
			st.dashStep, st.blockLists = max(indent-above, 0), !strings.Contains(text, ": [")
		} else if !dash && st.step == 0 && indent > above && above == 0 {
			st.step = indent
		}
		above = indent
	}
	if st.step == 0 {
		st.step = 2
	}
	if st.dashStep < 0 {
		st.dashStep = st.step
	}
	return st
}

var (
	// notText matches what YAML 1.1 or 1.2 reads as a null, a boolean, a number, a date or a merge key.
	notText = regexp.MustCompile(`^(?i:|~|null|true|false|yes|no|on|off|y|n|<<|=|[-+]?\.(inf|nan)|[-+]?0[box][0-9a-f_]+|` +
		`[-+]?(\d[\d_]*(:[0-5]?\d)*\.?[\d_]*|\.[\d_]+)(e[-+]?\d+)?|\d{4}-\d\d?-\d\d?([t ].*)?)$`)
	notPlain = regexp.MustCompile("^([-?:,\\[\\]{}#&*!|>'\"%@` ]|\\.\\.\\.|<<<|===)|: | #|[: ]$")
)

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

func needsQuotes(s string, inFlow bool) bool {
	return notText.MatchString(s) || breaksSyntax(s, inFlow)
}

func breaksSyntax(s string, inFlow bool) bool {
	return notPlain.MatchString(s) || strings.ContainsFunc(s, unprintable) || inFlow && strings.ContainsAny(s, ",[]{}?:")
}

// word writes text on one line. Go's escapes are all valid in YAML.
func word(s string, inFlow bool) string {
	if needsQuotes(s, inFlow) {
		return strconv.Quote(s)
	}
	return s
}

// oneLine writes a value on one line.
func oneLine(n *graph.Node, inFlow bool) string {
	var parts []string
	switch n.Kind {
	case graph.NullNode:
		return n.Text
	case graph.ScalarNode:
		if n.Plain && notText.MatchString(n.Text) {
			return n.Text
		}
		return word(n.Text, inFlow)
	case graph.ListNode:
		for _, item := range n.Items {
			parts = append(parts, member{value: item}.flow())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for _, e := range n.Entries {
		parts = append(parts, member{key: &e.Key, value: e.Value}.flow())
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// maxFlowWidth is the length past which a new list gets a line for each item.
const maxFlowWidth = 60

// block writes the value of a key or a dash that stands in a column: head goes on its line, and body below.
func (st style) block(n *graph.Node, column int) (head, body string) {
	nested := func(item *graph.Node) bool { return item.Kind != graph.ScalarNode }
	switch {
	case n.Kind == graph.ScalarNode && st.fitsLiteral(n.Text):
		if head = "|"; !strings.HasSuffix(n.Text, "\n") {
			head = "|-"
		}
		return head, st.shift(n.Text, column+st.step)
	case n.Flow || len(n.Items)+len(n.Entries) == 0:
		return oneLine(n, false), ""
	case n.Kind == graph.ListNode && !st.blockLists && !slices.ContainsFunc(n.Items, nested) && len(oneLine(n, false)) <= maxFlowWidth:
		return oneLine(n, false), ""
	}
	var lines strings.Builder
	for _, item := range n.Items {
		lines.WriteString(st.lines(member{value: item}, column+st.dashStep))
	}
	for _, e := range n.Entries {
		lines.WriteString(st.lines(member{key: &e.Key, value: e.Value}, column+st.step))
	}
	return "", lines.String()
}

func (st style) fitsLiteral(s string) bool {
	return !st.quoteLines && strings.Contains(s, "\n") && s[0] != ' ' && s[0] != '\n' && !strings.HasSuffix(s, "\n\n") &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && unprintable(r) })
}

// A member is an entry of a map or, with no key, an item of a list.
type member struct {
	key   *string
	value *graph.Node
}

func (m member) flow() string {
	value := oneLine(m.value, true)
	if m.key == nil {
		return cmp.Or(value, "null")
	}
	return word(*m.key, true) + ": " + value
}

// lines writes a member of a block.
func (st style) lines(m member, column int) string {
	indent := strings.Repeat(" ", column)
	if m.key != nil {
		head, body := st.block(m.value, column)
		return strings.TrimRight(indent+word(*m.key, false)+": "+head, " ") + st.eol + body
	}
	if len(m.value.Entries) > 0 && !m.value.Flow {
		_, body := st.block(m.value, column+len("- ")-st.step)
		return indent + "- " + strings.TrimLeft(body, " ")
	}
	st.dashStep = max(st.dashStep, 2)
	head, body := st.block(m.value, column)
	return strings.TrimRight(indent+"- "+head, " ") + st.eol + body
}

// shift moves lines sideways, and gives them the file's line ends.
func (st style) shift(text string, by int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			out.WriteString(strings.Repeat(" ", max(by, 0)) + line[min(max(-by, 0), indentOf(line)):])
		}
		out.WriteString(st.eol)
	}
	return out.String()
}
