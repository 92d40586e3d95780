package edit

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/metrostate-io/metrostate/graph"
)

// A source is a parsed text that knows the bytes of each node. The parser gives only the line and column where one starts.
type source struct {
	graph.Tree
	// text is UTF-8 with no byte order mark, and ends with a line break even if the file does not.
	text         string
	unterminated bool
	encoding     encoding.Encoding
	lineStarts   []int
	style

	// folds has the folded units by name, and foldEnds their ends by the line of their name.
	folds    map[string]fold
	foldEnds map[int]int
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// parse folds no unit for a nil folder.
func parse(file []byte, mayFold folder) (*source, error) {
	s, content := &source{encoding: encoding.Nop}, file
	for mark, e := range byteOrderMarks {
		if bytes.HasPrefix(file, []byte(mark)) {
			s.encoding = e
			content, _ = e.NewDecoder().Bytes(file) // What does not decode is replaced, and found below.
		}
	}
	s.text = string(content)
	s.style = styleOf(s.text)
	if s.unterminated = !strings.HasSuffix(s.text, "\n"); s.unterminated {
		s.text += s.eol
	}
	s.lineStarts = []int{0}
	for i, r := range s.text {
		if r == '\n' || r == '\r' && s.text[i+1] != '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			s.lineStarts = append(s.lineStarts, i+utf8.RuneLen(r))
		}
	}
	if mayFold == nil || !s.parseFolded(mayFold) {
		var err error
		if s.Tree, err = graph.ParseTree(graph.FileName, content); err != nil {
			return nil, err
		}
	}
	if !bytes.Equal(s.encode(s.text), file) {
		return nil, errors.New("the file is not in the encoding that its byte order mark names; save it as UTF-8")
	}
	for _, err := range []error{checkMap(s.Root, "the file"), checkMap(s.Root.Get("units"), "units"), checkMap(s.Root.Get("outputs"), "outputs")} {
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// terminatedAsFile takes off the last line break if the file has none.
func (s *source) terminatedAsFile(text string) string {
	if s.unterminated {
		return strings.TrimSuffix(text, s.eol)
	}
	return text
}

func (s *source) encode(text string) []byte {
	file, _ := s.encoding.NewEncoder().Bytes([]byte(s.terminatedAsFile(text))) // These encodings hold every character.
	return file
}

// A span is a range of bytes.
type span struct{ start, end int }

const blanks = " \t\r\n"

func (s *source) lineStart(at int) int { return strings.LastIndexByte(s.text[:at], '\n') + 1 }

// nextLine returns the start of the line after the one that holds a byte.
func (s *source) nextLine(at int) int { return at + strings.IndexByte(s.text[at:], '\n') + 1 }

func (s *source) column(at int) int { return utf8.RuneCountInString(s.text[s.lineStart(at):at]) }

func (s *source) startsLine(at int) bool { return strings.TrimSpace(s.text[s.lineStart(at):at]) == "" }

// skip passes white space and comments.
func (s *source) skip(at int) int {
	for at < len(s.text) {
		if s.text[at] == '#' {
			at = s.nextLine(at)
		} else if strings.IndexByte(blanks, s.text[at]) >= 0 {
			at++
		} else {
			break
		}
	}
	return at
}

// start returns where a node starts, with its anchor and tag.
func (s *source) start(y *yaml.Node) int {
	at := s.lineStarts[min(y.Line, len(s.lineStarts))-1]
	for range y.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

// properties returns the end of a node's anchor and tag, and the start of its content.
func (s *source) properties(y *yaml.Node) (end, content int) {
	end = s.start(y)
	content = end
	anchor, tag := y.Anchor != "", y.Style&yaml.TaggedStyle != 0
	for content < len(s.text) {
		if c := s.text[content]; c == '&' && anchor {
			anchor, end = false, content+1+len(y.Anchor)
		} else if c == '!' && tag {
			tag, end = false, content+strings.IndexAny(s.text[content:], blanks)
		} else {
			break
		}
		content = s.skip(end)
	}
	return end, content
}

func isEmpty(y *yaml.Node) bool {
	return y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
}

func isBlock(y *yaml.Node) bool { return len(y.Content) > 0 && y.Style&yaml.FlowStyle == 0 }

func isBlockText(y *yaml.Node) bool { return y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// end returns the end of a node's last character.
func (s *source) end(y *yaml.Node) int {
	end, at := s.properties(y)
	switch {
	case y.Kind == yaml.AliasNode:
		return at + 1 + len(y.Value)
	case isEmpty(y):
		return end
	case y.Kind == yaml.ScalarNode:
		return s.scalarEnd(y, at)
	}
	end = at + 1
	if n := len(y.Content); n > 0 && y.Kind == yaml.MappingNode {
		end = s.pairEnd(y.Content[n-2], y.Content[n-1])
	} else if n > 0 {
		end = s.end(y.Content[n-1])
	}
	if !s.inBrackets(y) {
		return end
	}
	if end = s.skip(end); s.text[end] == ',' {
		end = s.skip(end + 1)
	}
	return end + 1
}

// inBrackets is false for the map in [a: b].
func (s *source) inBrackets(y *yaml.Node) bool {
	_, at := s.properties(y)
	return y.Style&yaml.FlowStyle != 0 && (s.text[at] == '[' || s.text[at] == '{')
}

// afterKey returns the end of a key's colon or, in {a, b}, of the key.
func (s *source) afterKey(key *yaml.Node) int {
	end := s.end(key)
	if colon := s.skip(end); strings.HasPrefix(s.text[colon:], ":") {
		return colon + 1
	}
	return end
}

func (s *source) pairEnd(key, value *yaml.Node) int {
	if end, folded := s.foldEnds[key.Line]; folded {
		return end
	}
	if isEmpty(value) && value.Anchor == "" && value.Style == 0 {
		return s.afterKey(key)
	}
	return s.end(value)
}

func (s *source) scalarEnd(y *yaml.Node, at int) int {
	if y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quote := s.text[at]
		for at++; ; at++ {
			if quote == '"' && s.text[at] == '\\' || quote == '\'' && strings.HasPrefix(s.text[at:], "''") {
				at++
			} else if s.text[at] == quote {
				return at + 1
			}
		}
	}
	end := at
	if isBlockText(y) {
		end, at = at+strings.IndexAny(s.text[at:], blanks), s.nextLine(at)
	}
	// With no escapes, the words of the value are those of the text.
	for word := range strings.FieldsSeq(y.Value) {
		at += strings.Index(s.text[at:], word) + len(word)
		end = at
	}
	if isBlockText(y) && strings.TrimSpace(y.Value) != "" {
		end += strings.IndexAny(s.text[end:], "\r\n")
	}
	return end
}

// members returns the entries of a map or the items of a list, with their dashes.
func (s *source) members(y *yaml.Node) (all []span) {
	if y.Kind == yaml.MappingNode {
		for i := 0; i < len(y.Content); i += 2 {
			all = append(all, span{s.start(y.Content[i]), s.pairEnd(y.Content[i], y.Content[i+1])})
		}
		return all
	}
	_, dash := s.properties(y)
	for _, item := range y.Content {
		m := span{s.start(item), s.end(item)}
		if isBlock(y) {
			m.start, dash = dash, s.skip(m.end)
		}
		all = append(all, m)
	}
	return all
}

// lines widens a member that starts its line to whole lines, with the comments that are indented below it and,
// if asked, those directly above it.
func (s *source) lines(m span, withHeading bool) span {
	column, whole := s.column(m.start), span{s.lineStart(m.start), s.nextLine(m.end)}
	for whole.end < len(s.text) && commentColumn(s.text[whole.end:]) > column {
		whole.end = s.nextLine(whole.end)
	}
	for withHeading && whole.start > 0 && commentColumn(s.text[s.lineStart(whole.start-1):]) == column {
		whole.start = s.lineStart(whole.start - 1)
	}
	return whole
}

// commentColumn is -1 unless the text starts with a line that is only a comment.
func commentColumn(text string) int {
	if indent := indentOf(text); strings.HasPrefix(text[indent:], "#") {
		return indent
	}
	return -1
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func (s *source) blankAt(line int) bool {
	return line < len(s.text) && strings.TrimSpace(s.text[line:s.nextLine(line)]) == ""
}

func (s *source) blankAbove(line int) bool { return line > 0 && s.blankAt(s.lineStart(line-1)) }
