package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/metrostate-io/metrostate/contract"
)

// A Position is a place in a file. Lines and columns count from 1, in characters. Line 0 is the file as a whole.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Problem is one thing wrong with a graph. It never holds the value of a secret.
type Problem struct {
	Position
	// Unit names the unit at fault, if there is one.
	Unit string `json:"unit,omitzero"`
	// Path leads to the field at fault. In a unit it starts at an arg, secret or input, or at a key such as type.
	Path    []string `json:"path,omitzero"`
	Message string   `json:"message"`
}

// Error gives one line, in which control characters from the file are escaped.
func (p Problem) Error() string {
	parts := []string{p.String()}
	if p.Unit != "" {
		parts = append(parts, fmt.Sprintf("unit %q", clip(p.Unit)))
	}
	if len(p.Path) > 0 {
		parts = append(parts, clip(strings.Join(p.Path, ".")))
	}
	var line strings.Builder
	for _, r := range strings.Join(append(parts, p.Message), ": ") {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Problems is all that is wrong with a graph, by file and line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// maxProblems keeps the answer to a hopeless file quick and readable.
const maxProblems = 200

// A report collects problems.
type report struct {
	problems   Problems
	overflowed bool
}

func (r *report) add(p Problem) {
	switch {
	case len(r.problems) == maxProblems:
		r.overflowed = true
	case !slices.ContainsFunc(r.problems, p.equal):
		r.problems = append(r.problems, p)
	}
}

func (p Problem) equal(q Problem) bool {
	return p.Position == q.Position && p.Unit == q.Unit && p.Message == q.Message && slices.Equal(p.Path, q.Path)
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	problems := Problems(slices.SortedStableFunc(slices.Values(r.problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	}))
	if r.overflowed {
		problems = append(problems, Problem{
			Position: Position{File: problems[0].File},
			Message:  fmt.Sprintf("there are more problems than these %d", maxProblems),
		})
	}
	return problems
}

// A site is the unit and the field that are being read, to which problems are put down.
type site struct {
	report *report
	unit   string
	path   []string
}

func (s site) field(names ...string) site {
	s.path = slices.Concat(s.path, names)
	return s
}

func (s site) fail(at Position, format string, args ...any) {
	if !s.report.overflowed {
		s.report.add(Problem{at, s.unit, s.path, clip(fmt.Sprintf(format, args...))})
	}
}

// clip leaves out the middle of a text that holds a huge name or value. A message gives its cause at the end.
func clip(text string) string {
	const kept = 1000
	if len(text) <= 2*kept {
		return text
	}
	return strings.ToValidUTF8(text[:kept]+" ... "+text[len(text)-kept:], "")
}

// suggest spares the search for the nearest name once nobody will see it.
func (s site) suggest(name string, valid []string) string {
	if s.report.overflowed {
		return ""
	}
	return contract.Suggest(name, valid)
}

// unknown reports a key that is not among the valid ones.
func (s site) unknown(e Entry, what string, valid []string) {
	// What follows a missing space is a value, and may be a secret.
	if i := strings.IndexAny(e.Key, ":= "); i >= 0 {
		s.field(e.Key[:i]).fail(e.Position, "a key must be followed by a colon and a space")
		return
	}
	s.field(e.Key).fail(e.Position, "unknown %s; %s", what, s.suggest(e.Key, valid))
}
