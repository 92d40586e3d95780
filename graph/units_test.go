package graph_test

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/graph"
)

type (
	word struct {
		Text string `json:"text"`
	}
	stamp struct{}
	mode  string
	route struct {
		Host string `json:"host"`
		Port int    `json:"port" default:"80"`
	}
)

func (word) EntityMeta() entities.Meta  { return entities.Meta{ID: "test.word"} }
func (stamp) EntityMeta() entities.Meta { return entities.Meta{ID: "test.stamp"} }
func (mode) Values() []mode             { return []mode{"fast", "careful"} }

type sourceArgs struct {
	Text      pulumix.Input[string]            `unit:"text,optional"`
	Count     pulumix.Input[int]               `unit:"count,optional" max:"100"`
	Enabled   pulumix.Input[bool]              `unit:"enabled,optional"`
	Mode      pulumix.Input[mode]              `unit:"mode" default:"careful"`
	Items     pulumix.Input[[]string]          `unit:"items,optional" max:"10000"`
	Ports     pulumix.Input[[]int]             `unit:"ports,optional"`
	Addresses pulumix.Input[[]string]          `unit:"addresses,optional"`
	Labels    pulumix.Input[map[string]string] `unit:"labels,optional"`
	Routes    pulumix.Input[[]route]           `unit:"routes,optional"`
	Token     pulumix.Input[string]            `unit:"token,optional" secret:"true"`
}

type sourceOutputs struct {
	pulumi.ResourceState
	Word  contract.Wire[word]   `unit:"word"`
	Words contract.Wire[[]word] `unit:"words"`
	Stamp contract.Wire[stamp]  `unit:"stamp"`
}

var family = contract.Family{Package: "test"}

// source gives its own name as a word.
var source = contract.Define(family, contract.Definition[sourceArgs, sourceOutputs]{
	ID:    "test.source",
	Check: func(c *contract.Checker) { contract.CheckText(c, "addresses", netip.ParseAddr) },
	Build: func(s *contract.Scope, _ *sourceArgs, out *sourceOutputs) error {
		out.Word, out.Stamp = contract.Known(word{s.Name()}), contract.Known(stamp{})
		out.Words = contract.List(out.Word, out.Word)
		return nil
	},
})

type joinArgs struct {
	First contract.Wire[word]   `unit:"first"`
	Rest  contract.Wire[[]word] `unit:"rest,optional"`
}

type joinOutputs struct {
	pulumi.ResourceState
	Word contract.Wire[word] `unit:"word"`
}

// join puts a + between its words.
var join = contract.Define(family, contract.Definition[joinArgs, joinOutputs]{
	ID: "test.join",
	Build: func(_ *contract.Scope, args *joinArgs, out *joinOutputs) error {
		out.Word = contract.Derive(func(r *contract.Reader) (word, error) {
			joined := contract.Get(r, args.First)
			for _, w := range contract.Get(r, args.Rest) {
				joined.Text += "+" + w.Text
			}
			return joined, nil
		})
		return nil
	},
})

var options = graph.Options{Units: []contract.Unit{source, join}}

// files maps paths to their content.
type files map[string]string

func (fs files) write(t *testing.T) graph.Options {
	t.Helper()
	o := options
	o.Dir = t.TempDir()
	for name, text := range fs {
		path := filepath.Join(o.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

const header = "version: 1\nunits:\n"

// oneSource is a graph whose unit "one" has these args, from line 6, column 7.
func oneSource(args ...string) string {
	return header + "  one:\n    type: test.source\n    args:\n      " + strings.Join(args, "\n      ") + "\n"
}

// wantProblems checks that there is one problem for each line of want, and that it starts with that line.
func wantProblems(t *testing.T, err error, want string) {
	t.Helper()
	problems, _ := errors.AsType[graph.Problems](err)
	lines := strings.FieldsFunc(want, func(r rune) bool { return r == '\n' })
	ok := len(problems) == len(lines) && (err == nil) == (want == "")
	for i := 0; ok && i < len(lines); i++ {
		ok = strings.HasPrefix(problems[i].Error(), strings.TrimSpace(lines[i]))
	}
	if !ok {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

// A deployment is what a graph did in a mocked Pulumi program.
type deployment struct {
	mu       sync.Mutex
	settings map[string]property.Map
	aliases  map[string][]string
	// words has the stack outputs that are words.
	words map[string]string
}

func (d *deployment) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.aliases[args.Name] = nil
	for _, alias := range args.RegisterRPC.GetAliases() {
		name := alias.GetSpec().GetName()
		if name == "" {
			name = resource.URN(alias.GetUrn()).Name()
		}
		// To the engine, aliases are a set.
		if !slices.Contains(d.aliases[args.Name], name) {
			d.aliases[args.Name] = append(d.aliases[args.Name], name)
		}
	}
	return args.Name, args.Inputs, nil
}

func (*deployment) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

// A spy records the settings that a unit is instantiated with.
type spy struct {
	contract.Unit
	*deployment
}

func (s spy) Instantiate(ctx *pulumi.Context, instance contract.Instance, opts ...pulumi.ResourceOption) (map[string]contract.AnyWire, error) {
	s.settings[instance.Name] = instance.Settings
	return s.Unit.Instantiate(ctx, instance, opts...)
}

// deploy runs graph.yaml in the project "demo". The config keys that hold "secret" are secrets.
func deploy(o graph.Options, config map[string]string) (*deployment, error) {
	d := &deployment{settings: map[string]property.Map{}, aliases: map[string][]string{}, words: map[string]string{}}
	o.Units = []contract.Unit{spy{source, d}, spy{join, d}}
	g, _ := graph.Load(graph.FileName, o)
	return d, pulumi.RunErr(func(ctx *pulumi.Context) error {
		if err := graph.Deploy(ctx, g); err != nil {
			return err
		}
		for name, export := range ctx.GetCurrentExportMap() {
			result, err := internals.UnsafeAwaitOutput(ctx.Context(), export.(pulumi.Output))
			if err != nil {
				return err
			}
			object, _ := result.Value.(map[string]any)
			d.words[name], _ = object["text"].(string)
		}
		return nil
	}, pulumi.WithMocks("demo", "dev", d), func(info *pulumi.RunInfo) {
		info.Config = config
		for key := range config {
			if strings.Contains(key, "secret") {
				info.ConfigSecretKeys = append(info.ConfigSecretKeys, key)
			}
		}
	})
}

// plain returns a value as Go data, without its secret marks.
func plain(v property.Value) any {
	return resource.ToResourcePropertyValue(v).MapRepl(nil, func(p resource.PropertyValue) (any, bool) {
		if !p.IsSecret() {
			return nil, false
		}
		return plain(resource.FromResourcePropertyValue(p.SecretValue().Element)), true
	})
}
