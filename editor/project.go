package editor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/units"
)

// A project is a Pulumi project whose program is a graph. The paths that the browser sees start at its folder.
type project struct {
	// dir is absolute, and has no symbolic link in it.
	dir, name string
	// main is the path of the graph, and settingsFile is Pulumi.yaml, or however the project spells that.
	main, settingsFile string

	withheld withheld
	readers  readers
	made     madeFiles
	// installed is the Pulumi CLI, once it has been found.
	installed atomic.Pointer[cli]
	// saving makes one step of comparing a file with its base and writing it.
	saving sync.Mutex
}

func openProject(dir string) (*project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	path, err := workspace.DetectProjectPathFrom(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; `metrostate init` makes a project", err)
	}
	settings, err := workspace.LoadProject(path)
	if err != nil {
		return nil, err
	}
	if runtime := settings.Runtime.Name(); runtime != units.Library.Name {
		return nil, fmt.Errorf("%s has the runtime %s, and the editor opens only projects whose runtime is %s", path, runtime, units.Library.Name)
	}
	if dir, err = filepath.EvalSymlinks(filepath.Dir(path)); err != nil {
		return nil, err
	}
	main := filepath.Clean(settings.Main)
	if info, err := os.Stat(filepath.Join(dir, main)); err == nil && info.IsDir() {
		main = filepath.Join(main, graph.FileName)
	}
	return &project{dir: dir, name: string(settings.Name), main: filepath.ToSlash(main), settingsFile: filepath.Base(path)}, nil
}

// programDir is where Pulumi runs the graph, and so where the paths in it and in its composites start.
func (p *project) programDir() string { return filepath.Join(p.dir, filepath.Dir(p.main)) }

type description struct {
	Name string `json:"name"`
	File string `json:"file"`
}

func (p *project) describe(context.Context, nothing) (description, error) {
	return description{p.name, p.main}, nil
}

var errNotEditable = errors.New("the editor opens only graph files inside the project")

// locate returns the absolute path of a file of the project, which need not exist, with its links followed.
func (p *project) locate(path string) (string, error) {
	if !filepath.IsLocal(filepath.FromSlash(path)) {
		return "", fmt.Errorf("%s: %w", path, errNotEditable)
	}
	existing, rest := filepath.Join(p.dir, path), ""
	for _, err := os.Lstat(existing); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(existing) {
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
	existing, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, errNotEditable)
	}
	found := filepath.Join(existing, rest)
	// Hidden folders belong to other tools, some of which run what they find there.
	inside, err := filepath.Rel(p.dir, found)
	if hidden := func(name string) bool { return name[0] == '.' }; err != nil || slices.ContainsFunc(strings.Split(inside, string(filepath.Separator)), hidden) {
		return "", fmt.Errorf("%s: %w", path, errNotEditable)
	}
	return found, nil
}

// locateGraph is locate for a graph file. Pulumi's own files are none.
func (p *project) locateGraph(path string) (string, error) {
	found, err := p.locate(path)
	if err != nil {
		return "", err
	}
	name := strings.ToLower(filepath.Base(found))
	if !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name)) || strings.HasPrefix(name, "pulumi.") {
		return "", fmt.Errorf("%s: %w", path, errNotEditable)
	}
	return found, nil
}
