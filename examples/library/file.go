package prometheus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/metrostate-io/metrostate/contract"
)

// A group is one entry of a file of targets.
type group struct {
	Targets []string `json:"targets"`
}

var readTargets = &contract.Lookup[Targets, Targets]{
	Token: "prometheus:files:readTargets",
	Read: func(_ context.Context, _ *contract.Call, file Targets) (Targets, error) {
		text, err := os.ReadFile(file.Path)
		if err != nil {
			return file, err
		}
		var groups []group
		if err := json.Unmarshal(text, &groups); err != nil {
			return file, fmt.Errorf("%s: %w", file.Path, err)
		}
		for _, g := range groups {
			file.Addresses = append(file.Addresses, g.Targets...)
		}
		return file, nil
	},
}

// owned is the resource's state: the one file that it may change or remove.
type owned struct {
	Path string `json:"path"`
}

func (o owned) remove() error {
	if err := os.Remove(o.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

var targetsFile = &contract.Resource[Targets, owned]{
	Token: "prometheus:files:TargetsFile",
	Plan:  planFile,
	Sketch: func(_ context.Context, _ *contract.Call, req contract.Request[Targets, owned]) ([]contract.Step, error) {
		return []contract.Step{{Text: "write targets that only the update can tell to " + req.Inputs.Path}}, nil
	},
	Delete: func(_ context.Context, _ *contract.Call, _ Targets, state owned) error { return state.remove() },
}

func planFile(_ context.Context, _ *contract.Call, req contract.Request[Targets, owned]) (contract.Plan[owned], error) {
	plan, path := contract.Plan[owned]{State: req.State}, req.Inputs.Path
	wanted, err := json.Marshal([]group{{req.Inputs.Addresses}})
	if err != nil {
		return plan, err
	}
	switch found, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return plan, err
	case path != req.State.Path:
		return plan, contract.Refuse(fmt.Errorf("%s exists, and is not this unit's: remove it or, after a rename, set renamedFrom", path))
	case bytes.Equal(found, wanted):
		return plan, nil
	}
	plan.Steps = []contract.Step{{Text: fmt.Sprintf("write %d targets to %s", len(req.Inputs.Addresses), path)}}
	plan.Apply = func(_ context.Context, state *owned) error {
		if state.Path != path {
			if err := state.remove(); err != nil {
				return err
			}
			state.Path = path
		}
		return os.WriteFile(path, wanted, 0o644)
	}
	return plan, nil
}
