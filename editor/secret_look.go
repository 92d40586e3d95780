package editor

import (
	"regexp"
	"strings"
)

var (
	privateKey = regexp.MustCompile(`BEGIN [A-Z ]*PRIVATE KEY-----([A-Za-z0-9+/=\s\\#]+)`)
	base64Run  = regexp.MustCompile(`\\.|[A-Za-z0-9+/=]+`)
	// keyOnLine has a key, and ends where its value starts. It leaves out the source of a reference.
	keyOnLine = regexp.MustCompile(`\$\{[^}]*\}|["']?([\w.-]+)["']?[ \t]*[:=][ \t]*`)
	// loneValue is a word or quoted text that nothing but a comment follows.
	loneValue = regexp.MustCompile(`^("[^"]*"|'[^']*'|\[.*\]|\S+)\s*(#.*)?$`)
	// unreadValue is such a word if it is no alias, anchor, block or collection. A comment keeps its mark.
	unreadValue  = regexp.MustCompile(`^#?([^\s#*&|>{\[~]\S*)\s*(#.*)?$`)
	blockHeader  = regexp.MustCompile(`^([|>][-+\d]*)?\s*(#.*)?$`)
	openingBrace = regexp.MustCompile(`(^|[^$])\{`)
	commentMark  = regexp.MustCompile(`(^|\s)#`)
	longWord     = regexp.MustCompile(`\$\{[^}]*\}|[\w+/=-]{16,}`)
)

// A line is one of a text, which may be commented out.
type line struct {
	// body is what follows the indentation, dashes and comment marks. Their width is depth.
	body      string
	at, depth int
	commented bool
}

func linesOf(text string) (lines []line) {
	at := 0
	for whole := range strings.Lines(text) {
		depth := len(whole) - len(strings.TrimLeft(whole, "\ufeff \t#-"))
		if body := strings.TrimRight(whole[depth:], " \t\r\n"); body != "" {
			lines = append(lines, line{body, at + depth, depth, strings.Contains(whole[:depth], "#")})
		}
		at += len(whole)
	}
	return lines
}

// under counts the lines after the first that are part of its value. A comment among them may have any indentation.
func under(lines []line) (count int) {
	for i, l := range lines[1:] {
		switch head := lines[0]; {
		case head.commented && !l.commented:
			return count
		case l.depth > head.depth && (!l.commented || count == i):
			count = i + 1
		case head.commented || !l.commented:
			return count
		}
	}
	return count
}

// A lookSearch goes through a text line by line.
type lookSearch struct {
	names  secretNames
	parsed bool
	found  []span
}

// secretsByLook finds the secrets that no tree shows: those in comments, private keys,
// and all of them in a text that does not parse.
func secretsByLook(text string, names secretNames, parsed bool) []span {
	s := &lookSearch{names: names, parsed: parsed}
	for _, key := range privateKey.FindAllStringSubmatchIndex(text, -1) {
		for _, run := range base64Run.FindAllStringIndex(text[key[2]:key[3]], -1) {
			s.found = append(s.found, span{key[2] + run[0], key[2] + run[1]})
		}
	}
	lines, sectionEnd := linesOf(text), -1
	for i := 0; i < len(lines); i++ {
		opensSection, opensValue := s.inLine(lines[i], i <= sectionEnd)
		if opensSection && i >= sectionEnd {
			sectionEnd = i + under(lines[i:])
		}
		if opensValue {
			for range under(lines[i:]) {
				i++
				s.add(lines[i], 0, len(lines[i].body))
			}
		}
	}
	return s.found
}

func (s *lookSearch) add(l line, start, end int) {
	if !strings.HasPrefix(strings.TrimLeft(l.body[start:end], `"'`), "${") {
		s.found = append(s.found, span{l.at + start, l.at + end})
	}
}

// inLine also says what the lines under this one are: a section of secrets, or the value of one.
func (s *lookSearch) inLine(l line, inSection bool) (opensSection, opensValue bool) {
	comment := len(l.body)
	if l.commented {
		comment = 0
	} else if mark := commentMark.FindStringIndex(l.body); mark != nil {
		comment = mark[1]
	}
	brace, done := openingBrace.FindStringIndex(l.body), 0
	for _, m := range keyOnLine.FindAllStringSubmatchIndex(l.body, -1) {
		if m[2] < 0 || m[0] < done {
			continue
		}
		key, start, end := l.body[m[2]:m[3]], m[1], len(l.body)
		if i := strings.IndexAny(l.body[start:], ",}"); i >= 0 && brace != nil && brace[1] <= m[0] {
			end = start + i
		}
		value, named := l.body[start:end], s.names.namesSecret(key)
		switch {
		case namesSection(key) && (strings.HasPrefix(value, "{") || blockHeader.MatchString(value)):
			opensSection, inSection = true, true
		case s.parsed && m[0] < comment:
			// The tree has this one, unless its key is repeated or YAML takes it for a tag or a comment.
			if m := unreadValue.FindStringSubmatchIndex(value); m != nil && named && inSection && !strings.EqualFold(value[m[2]:m[3]], "null") {
				s.add(l, start+m[2], start+m[3])
			}
		case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "//") || !inSection && !s.names.suggestSecret(key):
		case blockHeader.MatchString(value):
			opensValue = opensValue || named || value != "" && value[0] != '#'
		case named || m[0] < comment || loneValue.MatchString(value): // The rest is a sentence.
			if lone := loneValue.FindStringSubmatch(value); lone != nil {
				end = start + len(lone[1])
			}
			s.add(l, start, end)
			done = end
		}
	}
	for _, m := range longWord.FindAllStringIndex(l.body[comment:], -1) {
		if word := l.body[comment:][m[0]:m[1]]; inSection && strings.ContainsAny(word, "0123456789") {
			s.add(l, comment+m[0], comment+m[1])
		}
	}
	return opensSection, opensValue
}
