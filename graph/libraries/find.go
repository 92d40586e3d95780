package libraries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/metrostate-io/metrostate/contract"
)

// start runs the program that the Pulumi engine would run for a library, and checks that it is that library.
func start(dir, name, version string) (*contract.Plugin, error) {
	program, err := find(dir, name, version)
	if err != nil {
		return nil, err
	}
	plugin, err := contract.Inspect(program)
	if err != nil {
		return nil, err
	}
	if plugin.Name != name || plugin.Version != version {
		plugin.Close()
		return nil, fmt.Errorf("%s is version %s of the library %s", program, plugin.Version, plugin.Name)
	}
	return plugin, nil
}

// find looks where Pulumi does: in the project's own plugins, on PATH, then among the installed ones.
func find(dir, name, version string) (string, error) {
	wanted, err := semver.Parse(version)
	if err != nil {
		return "", err
	}
	own, err := projectPlugins(dir)
	if err != nil {
		return "", err
	}
	quiet := diag.DefaultSink(io.Discard, io.Discard, diag.FormatOptions{Color: colors.Never})
	program, err := workspace.GetPluginPath(context.Background(), quiet, workspace.PluginDescriptor{Kind: apitype.ResourcePlugin, Name: name, Version: &wanted}, own)
	if _, missing := errors.AsType[*workspace.MissingError](err); !missing {
		return program, err
	}

	installed, err := workspace.GetPlugins()
	if err != nil {
		return "", err
	}
	var versions []string
	for _, plugin := range installed {
		if plugin.Kind == apitype.ResourcePlugin && plugin.Name == name {
			versions = append(versions, plugin.Version.String())
		}
	}
	found := "its plugin is not installed"
	if versions != nil {
		found = "its plugin is installed only as " + strings.Join(versions, " and ")
	}
	return "", fmt.Errorf("%s; get it from its author and run `pulumi plugin install resource %s %s --file PATH`", found, name, version)
}

// projectPlugins reads plugins.providers in the Pulumi.yaml of a folder, or of one above it.
func projectPlugins(dir string) (plugins []workspace.ProjectPlugin, err error) {
	path, err := workspace.DetectProjectPathFrom(dir)
	if errors.Is(err, workspace.ErrProjectNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	project, err := workspace.LoadProject(path)
	if err != nil || project.Plugins == nil {
		return nil, err
	}
	for _, listed := range project.Plugins.Providers {
		plugin := workspace.ProjectPlugin{Kind: apitype.ResourcePlugin, Name: listed.Name, Path: listed.Path}
		if !filepath.IsAbs(plugin.Path) {
			plugin.Path = filepath.Join(filepath.Dir(path), plugin.Path)
		}
		if version, err := semver.Parse(listed.Version); err == nil {
			plugin.Version = &version
		}
		plugins = append(plugins, plugin)
	}
	return plugins, nil
}
