package editor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
)

type edited struct {
	Text string `json:"text"`
	View view   `json:"view"`
}

func (p *project) evaluate(d draft) edited { return edited{d.Text, viewOf(p.parse(d))} }

// readable is parse for a draft that has to be a graph.
func (p *project) readable(d draft) (*graph.File, error) {
	g, problems := p.parse(d)
	if g.Spec == nil {
		return nil, problems
	}
	return g.File, nil
}

type editRequest struct {
	draft
	// Ops may add a unit with no name. It gets a fresh one, which later ops write as newUnit.
	Ops []edit.Op `json:"ops"`
}

// newUnit is no valid name.
const newUnit = "*"

func (p *project) edit(_ context.Context, r editRequest) (edited, error) {
	added := ""
	for _, op := range r.Ops {
		f, err := p.readable(r.draft)
		if err != nil {
			return edited{}, err
		}
		if op.Kind == edit.AddUnit && op.Unit == newUnit {
			added = edit.FreshName(f, nameFor(op.Type))
		}
		if op.Unit == newUnit {
			op.Unit = added
		}
		if output, ok := strings.CutPrefix(op.Wire, newUnit); ok {
			op.Wire = added + output
		}
		if u := f.Unit(op.Unit); op.Kind == edit.Connect && u != nil && u.Spec != nil {
			input, ok := u.Spec.Input(op.Name)
			op.Multiple = ok && input.Multiple
		}
		if err := edit.Check(f, op); err != nil {
			return edited{}, err
		}
		text, err := edit.Apply([]byte(r.Text), op)
		if err != nil {
			return edited{}, err
		}
		r.Text = string(text)
	}
	return p.evaluate(r.draft), nil
}

// nameFor takes the last word of a type id or of a composite's path.
func nameFor(unitType string) string {
	name := strings.TrimSuffix(strings.TrimSuffix(unitType, ".yaml"), ".yml")
	return name[strings.LastIndexAny(name, "./")+1:]
}

type pasteRequest struct {
	draft
	Clipboard string `json:"clipboard"`
}

func (p *project) paste(_ context.Context, r pasteRequest) (edited, error) {
	text, _, err := edit.Paste([]byte(r.Text), []byte(r.Clipboard))
	if err != nil {
		return edited{}, err
	}
	return p.evaluate(draft{r.Path, string(text)}), nil
}

type selection struct {
	draft
	Units []string `json:"units"`
}

func (p *project) copy(_ context.Context, r selection) (string, error) {
	f, err := p.readable(r.draft)
	if err != nil {
		return "", err
	}
	text, err := edit.Copy(f, r.Units)
	return string(text), err
}

type compositeRequest struct {
	selection
	Name string `json:"name"`
	// File starts at the folder of the draft's file.
	File string `json:"file"`
}

// makeComposite writes the new file at once, as the draft cannot be read without it.
func (p *project) makeComposite(_ context.Context, r compositeRequest) (edited, error) {
	f, err := p.readable(r.draft)
	if err != nil {
		return edited{}, err
	}
	outer, inner, err := edit.MakeComposite(f, r.Units, r.Name, r.File)
	if err = errors.Join(err, checkNoNewSecret(f)); err != nil {
		return edited{}, err
	}
	found, err := p.locateGraph(path.Join(path.Dir(r.Path), r.File))
	if err != nil {
		return edited{}, err
	}
	text, err := p.withheld.restore(string(inner), nil)
	if err != nil {
		return edited{}, err
	}
	onDisk, _, _ := p.saved()
	switch err := p.made.write(found, text, slices.Concat(p.pathsOf(f), p.pathsOf(onDisk.File))); {
	case errors.Is(err, edit.ErrStale):
		return edited{}, fmt.Errorf("%s exists already; choose another file", r.File)
	case err != nil:
		return edited{}, err
	}
	return p.evaluate(draft{r.Path, string(outer)}), nil
}
