package editor

import (
	"bytes"
	"encoding/json"
	"fmt"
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

// readLayout gives an empty layout if the project has none, and the page then lays the graph out anew.
func (p *project) readLayout(graphPath string) (layout, error) {
	positions := layout{}
	found, outside := p.locate(layoutPath(graphPath))
	if outside != nil {
		return positions, nil
	}
	text, err := readFile(found)
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); err != nil || len(text) == 0 {
		return positions, err
	}
	if err := json.Unmarshal(text, &positions); err != nil || positions == nil {
		return nil, fmt.Errorf("%s is not JSON with the place of each unit, as after a merge conflict. "+
			"Mend it, or delete it to lay the graph out anew", layoutPath(graphPath))
	}
	return positions, nil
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
	if saved, err := p.readLayout(graphPath); err != nil || maps.Equal(positions, saved) {
		return err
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
