package editor

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
)

// madeFiles remembers the new composites that no saved file has used yet. Undo leaves such a file for redo,
// and another try may write over it.
type madeFiles struct {
	mu     sync.Mutex
	byPath map[string][]byte
}

// write returns [edit.ErrStale] if that would lose anything but an earlier try that is untouched and not in use.
func (m *madeFiles) write(path string, text []byte, inUse []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	current, err := readFile(path)
	switch {
	case err != nil || bytes.Equal(current, text):
		return err
	case current != nil && (slices.Contains(inUse, path) || !bytes.Equal(current, m.byPath[path])):
		return edit.ErrStale
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if m.byPath == nil {
		m.byPath = map[string][]byte{}
	}
	m.byPath[path] = text
	return edit.Save(path, current, text)
}

// keep makes files the user's own.
func (m *madeFiles) keep(paths []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.byPath, func(path string, _ []byte) bool { return slices.Contains(paths, path) })
}

// pathsOf locates a file and those of its composites that are in the project.
func (p *project) pathsOf(f *graph.File) (paths []string) {
	for _, used := range filesOf(f, map[*graph.File]bool{}) {
		if path, err := p.locate(used.Path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
