package cli

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/units"
)

// pluginFolder is beside the program. It keeps the plugins off PATH, where Pulumi would prefer them and warn on every run.
const pluginFolder = "metrostate-plugins"

func installCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install",
		Short: "Register the two plugins with Pulumi",
		Long: `Copy the two plugins that came with this program into Pulumi's home, $PULUMI_HOME or ~/.pulumi. It needs no network.
Run it again after an upgrade.

Pulumi warns about plugins on PATH, so those that lie there beside this program are moved into ` + pluginFolder + `/.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return install(cmd) },
	}
}

// A shippedPlugin is a plugin's program, where it came with this one.
type shippedPlugin struct {
	workspace.PluginDescriptor
	path string
}

func install(cmd *cobra.Command) error {
	version, err := semver.Parse(units.Library.Version)
	if err != nil {
		return fmt.Errorf("this build's version %q: %w", units.Library.Version, err)
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return err
	}
	// Both are found before either is installed, as they must be of one version.
	var plugins []*shippedPlugin
	for _, kind := range []apitype.PluginKind{apitype.LanguagePlugin, apitype.ResourcePlugin} {
		p := &shippedPlugin{PluginDescriptor: workspace.PluginDescriptor{Kind: kind, Name: units.Library.Name, Version: &version}}
		if err := p.find(filepath.Dir(self)); err != nil {
			return err
		}
		plugins = append(plugins, p)
	}
	for _, p := range plugins {
		if err := p.register(cmd.OutOrStdout()); err != nil {
			return fmt.Errorf("installing %s (PULUMI_HOME names the folder for it): %w", p.File(), err)
		}
		if err := p.leavePath(cmd.OutOrStdout(), filepath.Dir(self)); err != nil {
			report(cmd, fmt.Errorf("warning: %w", err))
		}
	}
	if _, err := exec.LookPath("pulumi"); err != nil {
		report(cmd, errors.New("warning: pulumi is not on PATH; see https://www.pulumi.com/docs/install/"))
	}
	return nil
}

// find takes the first plugin that was built from the same source as this program.
func (p *shippedPlugin) find(dir string) error {
	name := p.File()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	own, _ := debug.ReadBuildInfo()
	problem := fmt.Errorf("%s is neither in %s nor in its folder %s; unpack the whole archive, or `go install` all of cmd/", name, dir, pluginFolder)
	for _, path := range []string{filepath.Join(dir, name), filepath.Join(dir, pluginFolder, name)} {
		switch theirs, err := buildinfo.ReadFile(path); {
		case errors.Is(err, os.ErrNotExist):
		case err != nil:
			problem = err
		case own != nil && theirs.Main.Version != own.Main.Version:
			problem = fmt.Errorf("%s was built from %s and this program from %s; install the three programs together", path, theirs.Main.Version, own.Main.Version)
		default:
			p.path = path
			return nil
		}
	}
	return problem
}

func (p *shippedPlugin) register(out io.Writer) error {
	dir, err := p.DirPath()
	if err != nil {
		return err
	}
	if err := copyProgram(p.path, dir); err != nil {
		return err
	}
	// This marker, left by a download that failed, would make Pulumi overlook the plugin.
	if err := os.RemoveAll(dir + ".partial"); err != nil {
		return err
	}
	installed, err := workspace.GetPlugins()
	if err != nil {
		return err
	}
	// Pulumi runs the highest version. Lower ones stay, for stacks whose state names them.
	for _, other := range installed {
		if other.Kind == p.Kind && other.Name == p.Name && other.Version != nil && other.Version.GT(*p.Version) {
			if err := other.Delete(); err != nil {
				return err
			}
			_, _ = fmt.Fprintf(out, "Removed %s %s, which Pulumi would have preferred\n", p.File(), other.Version)
		}
	}
	_, err = fmt.Fprintf(out, "Installed %s %s in %s\n", p.File(), p.Version, dir)
	return err
}

// copyProgram replaces a program in one step, so that a run under way, or one that starts now, has a whole file.
func copyProgram(path, dir string) error {
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(dir), ".metrostate-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = io.Copy(draft, source)
	if err := errors.Join(err, draft.Chmod(0o755), draft.Close()); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, filepath.Base(path)))
}

// leavePath moves the plugin aside if it is on PATH, as `go install` leaves it. It touches no other copy.
func (p *shippedPlugin) leavePath(out io.Writer, dir string) error {
	aside := filepath.Join(dir, pluginFolder, filepath.Base(p.path))
	if found, err := exec.LookPath(p.File()); err == nil && p.path != aside && sameFile(found, p.path) &&
		os.MkdirAll(filepath.Dir(aside), 0o755) == nil && os.Rename(p.path, aside) == nil {
		_, _ = fmt.Fprintf(out, "Moved %s off PATH, into %s\n", p.File(), filepath.Dir(aside))
	}
	if found, err := exec.LookPath(p.File()); err == nil {
		return fmt.Errorf("%s is on PATH, so Pulumi will run it in place of the installed plugin, and warn; remove it", found)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, err2 := os.Stat(b)
	return err == nil && err2 == nil && os.SameFile(first, second)
}
