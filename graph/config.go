package graph

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/providers/secrets"
)

// writtenConfig is a stack's config as it stands in Pulumi's files. Pulumi reads a bare 1.10 there as 1.1 and 007 as 7,
// and hands on only the result, which as a label or a version is another value.
type writtenConfig struct{ keys map[string]writtenValue }

type writtenValue struct {
	file string
	node *yaml.Node
}

// readConfig passes over a file that it cannot read: Pulumi has accepted the config, which may come from elsewhere.
func readConfig(ctx *pulumi.Context) *writtenConfig {
	w := &writtenConfig{map[string]writtenValue{}}
	read := func(path string) (stackConfigDir string) {
		var file struct {
			StackConfigDir string `yaml:"stackConfigDir"`
			Config         map[string]yaml.Node
		}
		text, _ := secrets.ReadText(path)
		_ = yaml.Unmarshal(text, &file)
		for key, node := range file.Config {
			w.keys[configKey(ctx, key)] = writtenValue{filepath.Base(path), &node}
		}
		return file.StackConfigDir
	}
	if project, err := workspace.DetectProjectPathFrom(ctx.RootDirectory()); err == nil && ctx.RootDirectory() != "" {
		dir := Within(filepath.Dir(project), read(project))
		read(filepath.Join(dir, "Pulumi."+ctx.Stack()+filepath.Ext(project)))
	}
	return w
}

// configKey gives a key its namespace, which by default is the project's.
func configKey(ctx *pulumi.Context, key string) string {
	if strings.Contains(key, ":") {
		return key
	}
	return ctx.Project() + ":" + key
}

// check refuses a key whose value Pulumi has changed. Using the written text would not do: the next
// `pulumi config set` saves the changed one over it.
func (w *writtenConfig) check(key, given string) error {
	value, ok := w.keys[key]
	if !ok || value.node.Value == given {
		return nil
	}
	if n := respelt(value.node); n != nil {
		return fmt.Errorf("the config key %q has a value at %s:%d:%d that Pulumi does not keep as it is typed; put it in quotes", key, value.file, n.Line, n.Column)
	}
	return nil
}

// respelt finds a number or a date that is written otherwise than Pulumi prints it.
func respelt(n *yaml.Node) *yaml.Node {
	var number float64
	switch {
	case n.Kind == yaml.AliasNode:
		return respelt(n.Alias)
	case n.Tag == "!!timestamp":
		return n
	case (n.Tag == "!!int" || n.Tag == "!!float") && n.Decode(&number) == nil && strconv.FormatFloat(number, 'f', -1, 64) != n.Value:
		return n
	}
	for _, content := range n.Content {
		if found := respelt(content); found != nil {
			return found
		}
	}
	return nil
}
