//go:build unix

package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

// A manualPage is what the tests read out of one Markdown file.
type manualPage struct {
	blocks, spans  []sample
	links, anchors []string
}

// A sample is a code block or a code span.
type sample struct {
	t                        *testing.T
	where, section, language string
	text                     string
	// data are the addresses in it that are only written down, and never dialled.
	data []string
}

// readManual returns the README and the pages of docs/, by their paths.
func readManual(t *testing.T) map[string]manualPage {
	t.Helper()
	root := testenv.Root(t)
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	must(t, err)
	pages := map[string]manualPage{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		name := strings.TrimPrefix(path, root+"/")
		pages[name] = parseManualPage(t, name, readTextFile(t, path))
	}
	return pages
}

var notInAnAnchor = regexp.MustCompile(`[^\w -]`)

func parseManualPage(t *testing.T, name, markdown string) (page manualPage) {
	source, section := []byte(markdown), ""
	at := func(offset int, language string, code []byte) sample {
		return sample{t: t, where: fmt.Sprintf("%s:%d", name, 1+strings.Count(markdown[:offset], "\n")), section: section, language: language, text: string(code)}
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	must(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			section = strings.ReplaceAll(notInAnAnchor.ReplaceAllString(title, ""), " ", "-")
			page.anchors = append(page.anchors, section)
		case *ast.FencedCodeBlock:
			page.blocks = append(page.blocks, at(node.Lines().At(0).Start, string(node.Language(source)), node.Lines().Value(source)))
		case *ast.CodeBlock:
			page.blocks = append(page.blocks, at(node.Lines().At(0).Start, "", node.Lines().Value(source)))
		case *ast.CodeSpan:
			start, stop := node.FirstChild().(*ast.Text).Segment.Start, node.LastChild().(*ast.Text).Segment.Stop
			page.spans = append(page.spans, at(start, "", source[start:stop]))
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		}
		return ast.WalkContinue, nil
	}))
	return page
}

// blocksAt lists the blocks of each page, or page#section.
func blocksAt(pages map[string]manualPage, places []string) (blocks []sample) {
	for _, place := range places {
		name, section, _ := strings.Cut(place, "#")
		for _, block := range pages[name].blocks {
			if section == "" || section == block.section {
				blocks = append(blocks, block)
			}
		}
	}
	return blocks
}

// A manual hands a walk its samples.
type manual struct {
	t      *testing.T
	pages  map[string]manualPage
	blocks []sample // not yet taken
}

// next takes the walk's next block, which must be in that language.
func (m *manual) next(language string) sample {
	m.t.Helper()
	if len(m.blocks) == 0 {
		m.t.Fatalf("the walk expects one more %s block", language)
	}
	block := m.blocks[0]
	if block.language != language {
		m.t.Fatalf("%s: the walk expects a %s block here", block.where, language)
	}
	block.t, m.blocks = m.t, m.blocks[1:]
	return block
}

// inline finds a command in a page's running text.
func (m *manual) inline(page, start string) sample {
	m.t.Helper()
	for _, span := range m.pages[page].spans {
		if strings.HasPrefix(span.text, start) {
			span.t = m.t
			return span
		}
	}
	m.t.Fatalf("%s has no `%s…`", page, start)
	return sample{}
}

// with replaces each old text, which must be there, by its new one.
func (s sample) with(oldNew ...string) sample {
	s.t.Helper()
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(s.text, pair[0]) {
			s.t.Fatalf("%s: the sample has no %q", s.where, pair[0])
		}
		s.text = strings.ReplaceAll(s.text, pair[0], pair[1])
	}
	return s
}

// without makes a command of manualCannotRun do nothing.
func (s sample) without(command string) sample {
	s.t.Helper()
	if manualCannotRun[command] == "" {
		s.t.Fatalf("%s: manualCannotRun gives no reason to leave out %q", s.where, command)
	}
	return s.with(command, "true")
}

// cut splits a script before a text, so that the walk can act in between.
func (s sample) cut(start string) (before, after sample) {
	s.t.Helper()
	before, after = s, s
	before.text, after.text, _ = strings.Cut(s.with(start, "\x00"+start).text, "\x00")
	return before, after
}

// keeping names the addresses that are data, such as a record's values.
func (s sample) keeping(addresses ...string) sample {
	s.data = addresses
	return s
}

var addressOrURL = regexp.MustCompile(`\b\d+(\.\d+){3}\b|https?://[\w.-]+`)

// local returns the text to run. It stops the walk if an example address has not been replaced.
func (s sample) local() string {
	s.t.Helper()
	for _, address := range addressOrURL.FindAllString(s.text, -1) {
		if !strings.HasPrefix(strings.TrimPrefix(address, "http://"), "127.") && !slices.Contains(s.data, address) {
			s.t.Fatalf("%s: the walk must replace %s by a loopback address", s.where, address)
		}
	}
	return s.text
}

func unindented(text string) string {
	return regexp.MustCompile(`(?m)^[ \t]+`).ReplaceAllString(text, "")
}

// expectIn fails unless the sample is an excerpt of a file of the repository, indentation aside.
func (s sample) expectIn(path string) {
	s.t.Helper()
	if !strings.Contains(unindented(readTextFile(s.t, testenv.Root(s.t), path)), unindented(s.text)) {
		s.t.Errorf("%s: %s does not hold this sample:\n%s", s.where, path, s.text)
	}
}

// expectPrinted fails unless the sample is whole lines of the output, indentation aside.
// In it, … stands for part of a word, and on a line of its own for any lines.
func (s sample) expectPrinted(output string) {
	s.t.Helper()
	pattern := strings.NewReplacer("\n…\n", `\n(.*\n)*`, "…", `\S+`).Replace(regexp.QuoteMeta(unindented(s.text)))
	if !regexp.MustCompile("(?m)^" + pattern).MatchString(unindented(output)) {
		s.t.Errorf("%s shows:\n%s\nThe real output is:\n%s", s.where, s.text, output)
	}
}
