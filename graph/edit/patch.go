package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/graph"
)

// A patch turns a source into the text of a wanted tree.
type patch struct {
	*source
	want *graph.Node
	// excerpts has the lines to write for new units that come with comments and a layout of their own.
	excerpts map[*graph.Node]excerpt
	// expand writes out every alias and merge key, and drops the anchors.
	expand bool

	splices []splice
	// anchors has what each anchored node that changes will hold: nil if it goes.
	anchors map[*yaml.Node]*graph.Node
}

// A splice replaces a span.
type splice struct {
	span
	text string
}

// A slot is the place of a value.
type slot struct {
	// after is the end of its colon or dash, and column that of its key or dash.
	after, column  int
	inFlow, isItem bool
}

func (s *source) patch(want *graph.Node) *patch { return &patch{source: s, want: want} }

func (p *patch) splice(start, end int, text string) {
	p.splices = append(p.splices, splice{span{start, end}, text})
}

// result returns the new file, once it is seen to hold the wanted tree.
func (p *patch) result() ([]byte, error) {
	var err error
	// A comment below text in | style may become part of it, so there is a second try with quotes.
	for _, p.quoteLines = range []bool{false, true} {
		p.splices, p.anchors = nil, map[*yaml.Node]*graph.Node{}
		p.value(p.Written, p.Root, p.want, slot{column: -p.step})
		file := p.encode(p.spliced())
		var after *source
		if after, err = parse(file, p.refold()); err == nil && same(after.Root, p.want) {
			return file, nil
		}
	}
	if alias := p.affectedAlias(p.Written); alias != nil {
		return nil, fmt.Errorf("this edit would also change line %d, which uses the anchor &%s of line %d; move the anchor under an x- key, or edit the YAML",
			alias.Line, alias.Value, alias.Alias.Line)
	}
	if problems, ok := errors.AsType[graph.Problems](err); ok {
		return nil, fmt.Errorf("the file would not be valid after this edit: %s", problems[0].Message)
	}
	return nil, errors.New("this edit cannot be made in the way that the file is laid out; edit the YAML")
}

// refold folds in the result what was folded in the source, if it is as it was.
func (p *patch) refold() folder {
	if len(p.folds) == 0 {
		return nil
	}
	return func(name, lines string) bool { return p.folds[name].lines == lines }
}

func (p *patch) spliced() string {
	slices.SortStableFunc(p.splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	done := 0
	for _, s := range p.splices {
		out.WriteString(p.text[done:max(done, s.start)])
		out.WriteString(s.text)
		done = max(done, s.end)
	}
	return out.String() + p.text[done:]
}

// affectedAlias finds an alias that stays while its anchor changes.
func (p *patch) affectedAlias(y *yaml.Node) *yaml.Node {
	if _, changed := p.anchors[y.Alias]; changed {
		if at := p.start(y); !slices.ContainsFunc(p.splices, func(s splice) bool { return s.start <= at && at < s.end }) {
			return y
		}
	}
	for _, child := range y.Content {
		if alias := p.affectedAlias(child); alias != nil {
			return alias
		}
	}
	return nil
}

// drop notes that the anchors in some nodes go.
func (p *patch) drop(nodes ...*yaml.Node) {
	for _, y := range nodes {
		if y.Anchor != "" {
			p.anchors[y] = nil
		}
		p.drop(y.Content...)
	}
}

// aliased returns what an alias will stand for. Its anchor comes first in the file, so it has been patched.
func (p *patch) aliased(alias *yaml.Node) *graph.Node {
	if changed, ok := p.anchors[alias.Alias]; ok {
		return changed
	}
	return p.Anchors[alias.Alias]
}

// value patches a written node, which holds old.
func (p *patch) value(y *yaml.Node, old, want *graph.Node, at slot) {
	unchanged := same(old, want)
	if unchanged && !p.expand {
		return
	}
	if y.Anchor != "" {
		p.anchors[y] = want
	}
	filled := len(y.Content) > 0 && old.Kind == want.Kind && len(want.Items)+len(want.Entries) > 0 && (isBlock(y) || p.inBrackets(y))
	switch {
	case y.Kind == yaml.AliasNode && !p.expand && same(p.aliased(y), want):
	case filled:
		if start := p.start(y); y.Anchor != "" && p.expand {
			end, _ := p.properties(y)
			p.splice(len(strings.TrimRight(p.text[:start], " ")), end, "")
		}
		if y.Kind == yaml.MappingNode {
			p.mapping(y, old, want)
		} else {
			p.sequence(y, old, want)
		}
	case !unchanged || y.Kind == yaml.AliasNode || y.Anchor != "":
		p.replace(y, old, want, at)
	}
}

// replace writes a value anew. The comment on its first line stays.
func (p *patch) replace(y *yaml.Node, old, want *graph.Node, at slot) {
	p.drop(y.Content...)
	head, body := p.spell(y, old, want, at)
	if y.Anchor != "" && !p.expand {
		head = strings.TrimSpace("&" + y.Anchor + " " + head)
	}
	written := span{at.after, at.after}
	if !isEmpty(y) || y.Anchor != "" || y.Style != 0 {
		written = span{p.start(y), p.end(y)}
	}
	if at.inFlow {
		if written.start == written.end {
			if head = " " + head; p.text[at.after-1] != ':' {
				head = ":" + head
			}
		}
		p.splice(written.start, written.end, head)
		return
	}
	// What stands below the line of the key goes as whole lines.
	below := span{p.nextLine(at.after), p.nextLine(written.end)}
	switch end, content := p.properties(y); {
	case written.start >= below.start:
		written, below.start = span{at.after, at.after}, p.lineStart(written.start)
	case isBlockText(y) && content < below.start:
		written.end = content + strings.IndexAny(p.text[content:], blanks)
	case isBlock(y) && content >= below.start:
		written.end = end
	default:
		below.start = below.end
	}
	if isBlock(y) && below.start < below.end {
		members := p.members(y)
		below.end = p.source.lines(members[len(members)-1], false).end
		below.start = min(below.start, p.source.lines(members[0], old == p.Root.Get("units")).start)
	}
	if head == "" {
		written.start = at.after
	} else if written.start == at.after {
		head = " " + head
	}
	p.splice(written.start, written.end, head)
	p.splice(below.start, below.end, body)
}

// spell writes a value in the style of the one that it replaces.
func (p *patch) spell(y *yaml.Node, old, want *graph.Node, at slot) (head, body string) {
	// Quotes that the old text did not need are the writer's choice.
	if want.Kind == graph.ScalarNode && (!want.Plain || !notText.MatchString(want.Text)) && !strings.ContainsFunc(want.Text, unprintable) {
		switch chosen := !needsQuotes(y.Value, at.inFlow); {
		case y.Style&yaml.SingleQuotedStyle != 0:
			return "'" + strings.ReplaceAll(want.Text, "'", "''") + "'", ""
		case y.Style&yaml.DoubleQuotedStyle != 0 && chosen:
			return strconv.Quote(want.Text), ""
		}
	}
	st := p.style
	if at.isItem {
		st.dashStep = max(st.dashStep, 2)
	}
	if at.inFlow || old.Flow && old.Kind == want.Kind && old != p.Root.Get("units") {
		return oneLine(want, at.inFlow), ""
	}
	if units := p.want.Get("units"); want == units && len(want.Entries) > 0 {
		for _, e := range want.Entries {
			if body != "" && p.excerpts[e.Value].spaced {
				body += p.eol
			}
			body += p.lines(member{&e.Key, e.Value}, at.column+p.step)
		}
		return "", body
	}
	return st.block(want, at.column)
}

// lines writes a new member of a block.
func (p *patch) lines(m member, column int) string {
	if e, ok := p.excerpts[m.value]; ok {
		return p.shift(e.text, column-e.column)
	}
	return p.style.lines(m, column)
}

func (p *patch) mapping(y *yaml.Node, old, want *graph.Node) {
	wanted, moved := map[string]int{}, map[graph.Position]int{}
	for i, e := range want.Entries {
		wanted[e.Key], moved[e.Position] = i, i
	}
	inherited, merging := p.inherited(y)
	for key := range inherited {
		if _, stays := wanted[key]; !stays {
			merging = false
		}
	}
	if !merging {
		inherited = nil
	}

	a := p.arrange(y)
	a.isUnits = old == p.Root.Get("units")
	written, merge := map[int]int{}, -1
	own := old.Entries // A map's own entries come first, in order.
	for i, m := range a.members {
		key, value := y.Content[2*i], y.Content[2*i+1]
		if key.Tag == "!!merge" {
			a.kept[i], merge = merging, i
			continue
		}
		e := own[0]
		own = own[1:]
		j, stays := moved[e.Position]
		if !stays {
			j, stays = wanted[e.Key]
		}
		// An override goes once it is set back to what is merged.
		if !stays || same(inherited[e.Key], want.Entries[j].Value) && !same(e.Value, want.Entries[j].Value) {
			p.drop(key, value)
			continue
		}
		a.kept[i], written[j] = true, i
		if name := want.Entries[j].Key; name != e.Key {
			head, _ := p.spell(key, text(e.Key), text(name), slot{inFlow: true})
			p.splice(m.start, p.end(key), head)
		}
		if e.Value != want.Entries[j].Value || p.expand {
			p.value(value, e.Value, want.Entries[j].Value, slot{after: p.afterKey(key), column: p.column(m.start), inFlow: !isBlock(y)})
		}
	}
	place := 0
	for j, e := range want.Entries {
		if i, ok := written[j]; ok {
			place = max(place, i+1)
		} else if !same(inherited[e.Key], e.Value) {
			at := place
			if !merging && old.Get(e.Key) != nil {
				at = merge // What was merged is written out in its place.
			} else if merge == place {
				at++
			}
			a.added[at] = append(a.added[at], addition{member: member{&e.Key, e.Value}})
		}
	}
	a.apply()
}

// inherited returns what the merge keys of a map will give it, and whether they can stay.
func (p *patch) inherited(y *yaml.Node) (values map[string]*graph.Node, ok bool) {
	values = map[string]*graph.Node{}
	for i := 0; i < len(y.Content); i += 2 {
		if y.Content[i].Tag != "!!merge" {
			continue
		}
		aliases := y.Content[i+1 : i+2]
		if aliases[0].Kind == yaml.SequenceNode {
			aliases = aliases[0].Content
		}
		for _, alias := range aliases {
			if p.aliased(alias) == nil {
				return nil, false
			}
			for _, e := range p.aliased(alias).Entries {
				values[e.Key] = cmp.Or(values[e.Key], e.Value)
			}
		}
	}
	return values, !p.expand
}

// sequence keeps the items that stay in order, changes in place one that gives way to a new one, and moves the rest.
func (p *patch) sequence(y *yaml.Node, old, want *graph.Node) {
	a := p.arrange(y)
	have, haveLeft := fingerprints(old.Items)
	need, needLeft := fingerprints(want.Items)
	origin, moving := map[string]*span{}, map[string]bool{}
	for i, item := range have {
		origin[item] = &a.members[i]
	}
	for i, j := 0, 0; i < len(have) || j < len(need); {
		both := i < len(have) && j < len(need)
		switch {
		case both && (have[i] == need[j] || needLeft[have[i]] == 0 && origin[need[j]] == nil && !moving[have[i]]):
			a.kept[i] = true
			p.value(y.Content[i], old.Items[i], want.Items[j], slot{a.members[i].start + 1, p.column(a.members[i].start), !isBlock(y), true})
			haveLeft[have[i]]--
			needLeft[need[j]]--
			i, j = i+1, j+1
		case j == len(need) || both && (needLeft[have[i]] == 0 || haveLeft[need[j]] > 0 && i+1 < len(have) && have[i+1] == need[j]):
			p.drop(y.Content[i])
			haveLeft[have[i]]--
			i++
		default:
			a.added[i] = append(a.added[i], addition{member{value: want.Items[j]}, origin[need[j]]})
			moving[need[j]] = true
			needLeft[need[j]]--
			j++
		}
	}
	a.apply()
}

func fingerprints(items []*graph.Node) (all []string, counts map[string]int) {
	counts = map[string]int{}
	for _, item := range items {
		fingerprint := string(item.JSON(nil))
		all = append(all, fingerprint)
		counts[fingerprint]++
	}
	return all, counts
}
