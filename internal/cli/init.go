package cli

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/spf13/cobra"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/units"
)

//go:embed templates
var templateFiles embed.FS

// A newProject is what the templates are filled from.
type newProject struct {
	Name, ConfigDir, Proxy string
	Endpoints              []string
	NewCluster             bool
}

func (p *newProject) Sandbox() bool    { return len(p.Endpoints) == 0 && !p.NewCluster }
func (p *newProject) OwnerKey() string { return ".secrets/owner-key.pem" }

func initCommand() *cobra.Command {
	var p newProject
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Make a new project",
		Long: `Make a project in DIR, by default the current folder: Pulumi.yaml, a graph, and the graph's schema for editors.
Without --endpoints or --new-cluster it is a project for the sandbox. No file is ever overwritten.`,
		Example: `  metrostate init demo
  metrostate init production --endpoints 10.0.0.2
  metrostate init lab --new-cluster`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolder,
		RunE:              func(cmd *cobra.Command, args []string) error { return p.run(cmd, folderOf(args)) },
	}
	flags := cmd.Flags()
	flags.StringVar(&p.Name, "name", "", "the project's `name` (default: the folder's)")
	flags.StringSliceVar(&p.Endpoints, "endpoints", nil, "manage the running cluster that has consensus members at these `addresses`")
	flags.StringVar(&p.ConfigDir, "config-dir", "", "metroctl's `folder` for that cluster (default: $"+metropolis.EnvConfigDir+" at each run, then metroctl's default)")
	flags.StringVar(&p.Proxy, "proxy", "", "SOCKS5 proxy for that cluster, as `host:port`")
	flags.BoolVar(&p.NewCluster, "new-cluster", false, "make an owner key, and a graph that founds a cluster with it")
	cmd.MarkFlagsMutuallyExclusive("endpoints", "new-cluster")
	cobra.CheckErr(cmd.MarkFlagDirname("config-dir"))
	return cmd
}

func (p *newProject) run(cmd *cobra.Command, dir string) error {
	if changed := cmd.Flags().Changed; len(p.Endpoints) == 0 && (changed("endpoints") || changed("config-dir") || changed("proxy")) {
		return errors.New("a project for a running cluster needs an address in --endpoints")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := p.normalize(dir); err != nil {
		return err
	}
	files, err := p.files()
	if err != nil {
		return err
	}
	if _, err := graph.Parse(graph.FileName, files[graph.FileName], graph.Options{Units: units.Library.Units}); err != nil {
		return fmt.Errorf("the flags do not make a valid graph\n%w", err)
	}
	if err := writeNew(dir, files); err != nil {
		return err
	}
	next, err := p.fill("next")
	if err == nil {
		_, err = cmd.OutOrStdout().Write(next)
	}
	return err
}

var notInProjectName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func (p *newProject) normalize(dir string) (err error) {
	if p.Name = strings.TrimSpace(p.Name); p.Name == "" {
		p.Name = strings.Trim(notInProjectName.ReplaceAllString(filepath.Base(dir), "-"), "-")
	}
	if err := tokens.ValidateProjectName(p.Name); err != nil {
		return fmt.Errorf("%q cannot be the project's name, so give another with --name: %w", p.Name, err)
	}
	p.ConfigDir, err = fromAnyFolder(p.ConfigDir)
	return err
}

// fromAnyFolder returns a path that was typed here as a graph in another folder must have it.
func fromAnyFolder(path string) (string, error) {
	if path = strings.TrimSpace(path); path == "" || strings.HasPrefix(path, "~") {
		return path, nil
	}
	return filepath.Abs(path)
}

// files returns the project's files by their paths.
func (p *newProject) files() (files map[string][]byte, err error) {
	files = map[string][]byte{"graph.schema.json": []byte(schemas.Graph())}
	for _, name := range []string{"Pulumi.yaml", graph.FileName} {
		if files[name], err = p.fill(name); err != nil {
			return nil, err
		}
	}
	// Each private folder ignores itself, which leaves a .gitignore of the user's alone.
	var private []string
	if p.Sandbox() {
		private = []string{".sandbox", ".pulumi"}
	} else if p.NewCluster {
		private = []string{path.Dir(p.OwnerKey())}
		files[p.OwnerKey()], err = metropolis.GenerateOwnerKey()
	}
	for _, folder := range private {
		files[folder+"/.gitignore"] = []byte("*\n")
	}
	return files, err
}

func (p *newProject) fill(name string) ([]byte, error) {
	// Go's escapes are also YAML's.
	literal := func(text string) string {
		return strconv.Quote(strings.ReplaceAll(strings.TrimSpace(text), "${", "$${"))
	}
	t, err := template.New(name+".tmpl").Funcs(template.FuncMap{"literal": literal}).ParseFS(templateFiles, "templates/"+name+".tmpl")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = t.Execute(&text, p)
	return text.Bytes(), err
}

// writeNew writes all the files or none. Those in a folder are for their owner's eyes only.
func writeNew(dir string, files map[string][]byte) (err error) {
	names := slices.Sorted(maps.Keys(files))
	// Pulumi.yaml would hide a project file with another ending.
	for _, name := range append([]string{"Pulumi.yml", "Pulumi.json"}, names...) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists already, so nothing was written", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var written []string
	for _, name := range names {
		target, mode := filepath.Join(dir, name), fs.FileMode(0o666)
		if path.Dir(name) != "." {
			mode, err = 0o600, os.MkdirAll(filepath.Dir(target), 0o700)
		}
		var file *os.File
		if err == nil {
			file, err = os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		}
		if err == nil {
			written = append(written, target)
			_, err = file.Write(files[name])
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			for _, target := range written {
				err = errors.Join(err, os.Remove(target))
			}
			return err
		}
	}
	return nil
}
