package editor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/natefinch/atomic"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// readFile gives no bytes for a file that does not exist.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > secrets.MaxFileSize:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, secrets.MaxFileSize>>20)
	}
	return os.ReadFile(path)
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// stamp changes whenever one of the files does.
func stamp(paths ...string) string {
	var all []byte
	for _, path := range paths {
		text, err := readFile(path)
		all = fmt.Appendln(all, path, digest(text), err)
	}
	return digest(all)
}

type openRequest struct {
	Path string `json:"path"`
}

type opened struct {
	edited
	// Base identifies the bytes on disk.
	Base      string `json:"base"`
	Positions layout `json:"positions"`
}

func (p *project) open(_ context.Context, r openRequest) (o opened, err error) {
	path, err := p.locateGraph(r.Path)
	if err != nil {
		return o, err
	}
	text, err := readFile(path)
	if err != nil {
		return o, err
	}
	if !utf8.Valid(text) {
		return o, fmt.Errorf("%s is not UTF-8; save it as UTF-8 to edit it here", r.Path)
	}
	if o.Positions, err = p.readLayout(r.Path); err != nil {
		return o, err
	}
	o.Base = digest(text)
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte(edit.Empty)
	}
	g, problems := p.parse(draft{r.Path, string(text)})
	if hidden := p.withheld.hide(g.File, string(text)); hidden != string(text) {
		o.edited = p.evaluate(draft{r.Path, hidden})
	} else {
		o.edited = edited{hidden, viewOf(g, problems)}
	}
	return o, nil
}

type saveRequest struct {
	draft
	Base string `json:"base"`
	// Positions are left out if no unit has moved.
	Positions layout `json:"positions"`
}

type saveAnswer struct {
	Base string `json:"base"`
}

func (p *project) save(_ context.Context, r saveRequest) (a saveAnswer, err error) {
	p.saving.Lock()
	defer p.saving.Unlock()
	path, err := p.locateGraph(r.Path)
	if err != nil {
		return a, err
	}
	current, err := readFile(path)
	if err != nil {
		return a, err
	}
	if digest(current) != r.Base {
		return a, fmt.Errorf("not saved: %s: %w", r.Path, edit.ErrStale)
	}
	g, problems := p.parse(r.draft)
	if g.Root == nil {
		return a, fmt.Errorf("not saved: %w", problems)
	}
	if err := checkNoNewSecret(g.File); err != nil {
		return a, fmt.Errorf("not saved: %w", err)
	}
	text, err := p.withheld.restore(r.Text, current)
	if err != nil {
		return a, fmt.Errorf("not saved: %w", err)
	}
	p.made.keep(p.pathsOf(g.File))
	// The layout goes first: if it cannot be written, the page's base is still that of the graph.
	if r.Positions != nil {
		if err := p.writeLayout(r.Path, g.File, r.Positions); err != nil {
			return a, fmt.Errorf("not saved: %w", err)
		}
	}
	// Only the YAML view can turn a broken file's text into one that parses, so this is the user's own repair of it.
	if _, broken := graph.ParseTree(path, current); broken != nil && len(current) > 0 {
		return saveAnswer{digest(text)}, atomic.WriteFile(path, bytes.NewReader(text))
	}
	return saveAnswer{digest(text)}, edit.Save(path, current, text)
}

// filesOf lists a graph's file and those of its composites.
func filesOf(f *graph.File, seen map[*graph.File]bool) []*graph.File {
	if f == nil || seen[f] {
		return nil
	}
	seen[f] = true
	files := []*graph.File{f}
	for _, u := range f.Units {
		files = append(files, filesOf(u.Composite, seen)...)
	}
	return files
}
