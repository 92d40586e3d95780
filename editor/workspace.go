package editor

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
)

// unselecting is a workspace that leaves the selected stack alone. Each command names its own.
type unselecting struct{ auto.Workspace }

func (unselecting) SelectStack(context.Context, string) error { return nil }

func (p *project) workspace(ctx context.Context) (auto.Workspace, error) {
	if p.installed.Load() == nil {
		found, err := auto.NewPulumiCommand(nil)
		if errors.Is(err, exec.ErrNotFound) {
			return nil, errors.New("pulumi is not on PATH; install it to preview and deploy")
		} else if err != nil {
			return nil, err
		}
		p.installed.Store(&cli{found})
	}
	w, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(p.dir), auto.Pulumi(p.installed.Load()))
	return unselecting{w}, err
}

func (p *project) stack(ctx context.Context, name stackName) (auto.Stack, error) {
	w, err := p.workspace(ctx)
	if err = cmp.Or(name.check(), err); err != nil {
		return auto.Stack{}, err
	}
	return auto.SelectStack(ctx, string(name), w)
}

// settingsFiles lists the project's file and that of a stack's config.
func (p *project) settingsFiles(stack stackName) []string {
	file := filepath.Join(p.dir, p.settingsFile)
	settings, err := workspace.LoadProject(file)
	if err != nil {
		return []string{file} // Pulumi will say what is wrong with it.
	}
	return []string{file, workspace.ProjectStackPath(file, settings, tokens.QName(path.Base(string(stack))))}
}
