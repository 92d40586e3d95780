package edit

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/graph"
)

// Parsing is most of what an edit costs, so the parser sees the units that an edit does not concern folded: as a name
// with no value, above blank lines. A unit is folded only if its lines are known to parse on their own, with no anchor,
// so that they can neither hide an error nor change the meaning of other lines.

// A folder picks the units that may be folded, by their name and their lines.
type folder func(name, lines string) bool

// A fold is a folded unit.
type fold struct {
	lines string
	// end is that of its value, in the text.
	end int
}

// concerns reports whether an edit may need to read or change a unit.
func (op Op) concerns(name, lines string) bool {
	if op.Kind != AddUnit && op.Kind != DeleteUnits && op.Kind != RenameUnit {
		return name == op.Unit
	}
	// An escape can spell a name in other letters.
	return slices.ContainsFunc(append([]string{op.Unit, op.Name, `\`}, op.Units...), func(word string) bool {
		return word != "" && strings.Contains(lines, word)
	})
}

var unitKey = regexp.MustCompile(`^ +([a-z][a-z0-9._-]*):\s`)

// parseFolded reports whether the text parses with some of its units folded.
func (s *source) parseFolded(mayFold folder) bool {
	heading := strings.Index("\n"+s.text, "\nunits:")
	if heading < 0 || len(s.text) > maxFolded {
		return false
	}
	var shown strings.Builder
	folds, done, at := map[string]fold{}, 0, s.nextLine(heading)
	for at < len(s.text) {
		unit := span{at, s.nextLine(at)}
		column := indentOf(s.text[at:])
		if at = unit.end; s.blankAt(unit.start) || commentColumn(s.text[unit.start:]) >= 0 {
			continue
		} else if column == 0 {
			break
		}
		key := unitKey.FindStringSubmatch(s.text[unit.start:unit.end])
		for ; at < len(s.text); at = s.nextLine(at) {
			if s.blankAt(at) {
				continue
			} else if indentOf(s.text[at:]) > column {
				unit.end = s.nextLine(at)
			} else if commentColumn(s.text[at:]) < 0 {
				break
			}
		}
		lines := s.text[unit.start:unit.end]
		if key == nil || !mayFold(key[1], lines) {
			continue
		}
		if end := standsAlone(lines); end > 0 {
			if _, repeated := folds[key[1]]; repeated {
				return false
			}
			folds[key[1]] = fold{lines, unit.start + end}
			shown.WriteString(s.text[done : unit.start+len(key[0])-1])
			shown.WriteString(strings.Repeat("\n", strings.Count(lines, "\n")))
			done = unit.end
		}
	}
	shown.WriteString(s.text[done:])
	tree, err := graph.ParseTree(graph.FileName, []byte(s.terminatedAsFile(shown.String())))
	if err != nil {
		return false
	}
	// What looked like a unit may have been a part of some other value.
	ends := map[int]int{}
	for _, u := range entries(tree.Root.Get("units")) {
		if f, ok := folds[u.Key]; ok && u.Value.Kind == graph.NullNode && u.Value.Text == "" && strings.HasPrefix(s.text[s.lineStarts[u.Line-1]:], f.lines) {
			ends[u.Line] = f.end
		}
	}
	if len(ends) != len(folds) {
		return false
	}
	s.Tree, s.folds, s.foldEnds = tree, folds, ends
	return true
}

// maxFolded keeps a file that may be near a limit from being counted in part.
const maxFolded = 1 << 20

// known remembers the answers of standsAlone, for a few files' worth of units.
var known = struct {
	sync.Mutex
	ends map[[sha256.Size]byte]int
}{ends: map[[sha256.Size]byte]int{}}

// standsAlone returns where the value ends in the lines of a unit, or 0 if they cannot be folded.
func standsAlone(lines string) int {
	known.Lock()
	defer known.Unlock()
	sum := sha256.Sum256([]byte(lines))
	end, ok := known.ends[sum]
	if ok {
		return end
	}
	s, err := parse([]byte(lines), nil)
	if err == nil && len(s.Anchors) == 0 && len(s.Written.Content) == 2 && len(s.lineStarts) == 1+strings.Count(lines, "\n") && !keepsBlanks.MatchString(lines) {
		end = s.end(s.Written)
	}
	if len(known.ends) == 10_000 {
		clear(known.ends)
	}
	known.ends[sum] = end
	return end
}

// keepsBlanks matches the styles of text that take in the blank lines below.
var keepsBlanks = regexp.MustCompile(`[|>]\d?\+`)
