package graph

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/secrets"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// A loader reads the files of one graph, each once, and finds the types of their units.
type loader struct {
	options Options
	report  *report
	types   map[string]contract.Unit

	libraries []Library
	// origins names the library of each third-party type.
	origins map[string]string
	// incomplete says that a library did not load, so an unknown type may be no fault of the graph.
	incomplete bool

	files map[string]*File
	// chain holds the files that are being read, outermost first.
	chain []string
	// budget is shared by all the files.
	budget *yamltext.Budget
}

func newLoader(options Options) *loader {
	l := &loader{options: options, report: &report{}, types: map[string]contract.Unit{}, origins: map[string]string{}, files: map[string]*File{}, budget: newBudget()}
	for _, unit := range options.Units {
		l.types[unit.Spec().ID] = unit
	}
	return l
}

func (l *loader) parse(path string, text []byte) *File {
	f, s := &File{Path: path, Text: text}, site{report: l.report}
	l.chain = append(l.chain, filepath.Clean(path))
	defer func() { l.chain = l.chain[:len(l.chain)-1] }()

	tree := parseYAML(path, text, l.budget, l.report)
	if tree.Root == nil {
		return f
	}
	f.size = tree.size
	fields := f.read(tree.Root, s)
	if fields == nil {
		return f
	}
	l.loadLibraries(fields["libraries"], s.field("libraries"))
	l.declare(f, fields, s)
	for _, u := range f.Units {
		l.findType(f, u, site{l.report, u.Name, []string{"type"}})
	}
	f.link(l.report)
	return f
}

func (l *loader) findType(f *File, u *Unit, s site) {
	name, leaves := u.Type.Text, 1
	switch implementation, known := l.types[name]; {
	case known:
		u.implementation, u.Spec = implementation, implementation.Spec()
	case strings.ContainsAny(name, `/\`) || strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml"):
		if composite := l.composite(f, u.Type, s); composite != nil && composite.Spec != nil {
			u.Composite, u.Spec, leaves = composite, composite.Spec, composite.leaves
			f.levels = max(f.levels, composite.levels+1)
		}
	case u.Type.Line != 0 && !l.incomplete:
		s.fail(u.Type.Position, "unknown unit type %q; %s", name, s.suggest(name, slices.Sorted(maps.Keys(l.types))))
	}
	if f.leaves <= maxUnits && leaves <= maxUnits && f.leaves+leaves > maxUnits {
		s.fail(u.Type.Position, "with its composites expanded, the graph has more than the limit of %d units", maxUnits)
	}
	f.leaves = min(f.leaves+leaves, maxUnits+1)
}

// composite reads the file that a type names, relative to the file that uses it.
func (l *loader) composite(user *File, name Name, s site) *File {
	path := Within(filepath.Dir(user.Path), filepath.FromSlash(strings.ReplaceAll(name.Text, `\`, "/")))
	if start := slices.Index(l.chain, path); start >= 0 {
		s.fail(name.Position, "a composite cannot contain itself: %s -> %s", strings.Join(l.chain[start:], " -> "), path)
		return nil
	}
	f, loaded := l.files[path]
	if len(l.chain) > maxLevels || loaded && len(l.chain)+f.levels > maxLevels {
		s.fail(name.Position, "composites are nested deeper than the limit of %d levels", maxLevels)
		return nil
	}
	if loaded {
		return f
	}
	if l.budget.Exhausted() {
		return nil
	}
	l.budget.Subject = "with its composites, the graph"
	text, err := readText(l.options.Dir, path)
	if errors.Is(err, secrets.ErrTooLarge) {
		_ = l.budget.Spend(yamltext.Size{Bytes: secrets.MaxFileSize}) // So that it is not read again for each unit.
	}
	if err != nil {
		s.fail(name.Position, "cannot read %s: %v", path, err)
		return nil
	}
	l.files[path] = l.parse(path, text)
	return l.files[path]
}
