package edit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An arrangement adds and removes the members of one list or map. At least one member is left.
type arrangement struct {
	*patch
	node    *yaml.Node
	members []span
	kept    []bool
	// added has what goes before each member, and after the last.
	added [][]addition
	// isUnits makes the comment above a member part of it.
	isUnits bool
}

// An addition is a new member, or one that moves with its spelling and its comment.
type addition struct {
	member
	from *span
}

func (p *patch) arrange(y *yaml.Node) *arrangement {
	members := p.members(y)
	return &arrangement{patch: p, node: y, members: members, kept: make([]bool, len(members)), added: make([][]addition, len(members)+1)}
}

func (a *arrangement) apply() {
	last := a.members[len(a.members)-1]
	switch {
	case isBlock(a.node):
		a.applyToBlock()
	case !slices.ContainsFunc(a.members, a.sharesLine) && a.nextLine(last.end) < a.end(a.node):
		a.applyToFlowLines()
	default:
		a.applyToFlow()
	}
}

func (a *arrangement) sharesLine(m span) bool { return !a.startsLine(m.start) }

func (a *arrangement) wholeLines(i int) span { return a.source.lines(a.members[i], a.isUnits) }

func (a *arrangement) applyToBlock() {
	first, last := a.members[0], len(a.members)-1
	column, firstKept := a.column(first.start), slices.Index(a.kept, true)
	for i, additions := range a.added {
		if len(additions) == 0 {
			continue
		}
		// Where blank lines part the members, they part the new ones too.
		at, gap := a.wholeLines(0).start, ""
		if i > 0 {
			at = a.wholeLines(i - 1).end
			if last > 0 && a.blankAbove(a.wholeLines(min(i, last)).start) {
				gap = a.eol
			}
		}
		for _, added := range additions {
			if added.from != nil && !a.sharesLine(*added.from) {
				moved := a.source.lines(*added.from, false)
				a.splice(at, at, gap+a.text[moved.start:moved.end])
			} else {
				a.splice(at, at, gap+a.lines(added.member, column))
			}
		}
	}
	for i := range a.members {
		if a.kept[i] {
			continue
		}
		gone := a.wholeLines(i)
		if i < firstKept {
			for a.blankAt(gone.end) {
				gone.end = a.nextLine(gone.end)
			}
		} else if i > 0 && a.blankAbove(gone.start) && (i == last || a.blankAt(gone.end)) {
			gone.start = a.lineStart(gone.start - 1)
		}
		a.splice(gone.start, gone.end, "")
	}
	// The first member may share its line with a dash, which then stands alone above the others.
	if a.sharesLine(first) && (!a.kept[0] || len(a.added[0]) > 0) {
		start := a.lineStart(first.start)
		a.splices = slices.Insert(a.splices, 0, splice{span{start, start}, strings.TrimRight(a.text[start:first.start], " ") + a.eol})
		a.splice(start, first.start, "")
		if a.kept[0] {
			a.splice(first.start, first.start, strings.Repeat(" ", column))
		}
	}
}

// comma returns where the comma after a member is, or -1.
func (a *arrangement) comma(m span) int {
	if at := a.skip(m.end); a.text[at] == ',' {
		return at
	}
	return -1
}

func (a *arrangement) flowText(added addition) string {
	if added.from != nil {
		return a.text[added.from.start:added.from.end]
	}
	return added.flow()
}

// applyToFlowLines is for brackets that hold a member on each line.
func (a *arrangement) applyToFlowLines() {
	first, last := a.members[0], a.members[len(a.members)-1]
	left := len(slices.Concat(a.added...))
	for _, kept := range a.kept {
		if kept {
			left++
		}
	}
	nextComma := func() string {
		if left--; left == 0 && a.comma(last) < 0 {
			return ""
		}
		return ","
	}
	at := a.lineStart(first.start)
	for i, additions := range a.added {
		for _, added := range additions {
			rest := a.eol
			if added.from != nil {
				rest = strings.TrimPrefix(a.text[added.from.end:a.nextLine(added.from.end)], ",")
			}
			a.splice(at, at, a.text[a.lineStart(first.start):first.start]+a.flowText(added)+nextComma()+rest)
		}
		if i == len(a.members) {
			break
		}
		m := a.members[i]
		switch comma := a.comma(m); {
		case !a.kept[i]:
			a.splice(a.lineStart(m.start), a.nextLine(m.end), "")
		case comma < 0:
			a.splice(m.end, m.end, nextComma())
		default:
			a.splice(comma, comma+1, nextComma())
		}
		at = a.nextLine(m.end)
	}
}

func (a *arrangement) applyToFlow() {
	separator := ", "
	if len(a.members) > 1 && a.text[a.members[0].end:a.members[1].start] == "," {
		separator = ","
	}
	texts := func(additions ...[]addition) (all []string) {
		for _, added := range slices.Concat(additions...) {
			all = append(all, a.flowText(added))
		}
		return all
	}
	firstKept := slices.Index(a.kept, true)
	if firstKept < 0 {
		a.splice(a.members[0].start, a.members[len(a.members)-1].end, strings.Join(texts(a.added...), separator))
		return
	}
	for _, text := range texts(a.added[:firstKept+1]...) {
		a.splice(a.members[firstKept].start, a.members[firstKept].start, text+separator)
	}
	for i, m := range a.members {
		if i < firstKept {
			a.removeFromFlow(m, span{m.end, a.members[i+1].start})
			continue
		}
		if !a.kept[i] {
			a.removeFromFlow(m, span{a.members[i-1].end, m.start})
		}
		for _, text := range texts(a.added[i+1]) {
			a.splice(m.end, m.end, separator+text)
		}
	}
}

// removeFromFlow removes a member and the gap beside it. Of a gap with a comment, only the comma goes.
func (a *arrangement) removeFromFlow(m, gap span) {
	if strings.Contains(a.text[gap.start:gap.end], "#") {
		gap.start = a.skip(gap.start)
		gap.end = gap.start + 1
	}
	a.splice(m.start, m.end, "")
	a.splice(gap.start, gap.end, "")
}
