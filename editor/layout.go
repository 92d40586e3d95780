package editor

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/metrostate-io/metrostate/graph"
)

// A layout has the place of each unit on the canvas. Deployment never reads it.
type layout map[string]struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

func layoutPath(graphPath string) string {
	return strings.TrimSuffix(graphPath, path.Ext(graphPath)) + ".layout.json"
}

// readLayout gives an empty layout for a file that is missing or broken, and the page then lays the graph out anew.
func (p *project) readLayout(graphPath string) layout {
	positions := layout{}
	if found, err := p.locate(layoutPath(graphPath)); err == nil {
		text, _ := readFile(found)
		if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &positions) != nil || positions == nil {
			return layout{}
		}
	}
	return positions
}

// writeLayout sorts the units and gives each lines of its own, so that git merges the moves of different units.
func (p *project) writeLayout(graphPath string, f *graph.File, positions layout) error {
	found, err := p.locate(layoutPath(graphPath))
	if err != nil {
		return err
	}
	for name := range positions {
		if f.Unit(name) == nil && name != ownInputs {
			delete(positions, name)
		}
	}
	if maps.Equal(positions, p.readLayout(graphPath)) {
		return nil
	}
	text, err := json.MarshalIndent(positions, "", "  ")
	if err != nil {
		return err
	}
	// The write keeps the mode of the file that it replaces, so a new one is first made by the user's umask.
	if file, err := os.OpenFile(found, os.O_CREATE, 0o666); err == nil {
		_ = file.Close()
	}
	return atomic.WriteFile(found, bytes.NewReader(append(text, '\n')))
}
