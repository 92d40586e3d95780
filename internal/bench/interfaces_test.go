package bench_test

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/sandbox"
)

// A language is one way to declare a stack.
type language struct {
	name string
	// declare makes a stack's program a workload, and idle makes it so many resources that do nothing.
	declare func(b *testing.B, s *stacktest.Stack, units []workload.Unit)
	idle    func(b *testing.B, s *stacktest.Stack, resources int)
}

var (
	languages = []language{inGraph, inGo, inYAML}

	inGraph = language{
		name:    "graph",
		declare: func(_ *testing.B, s *stacktest.Stack, units []workload.Unit) { s.Graph(graphOf(units)) },
		// A graph holds only units, so its baseline is the quicker of the other two.
		idle: func(b *testing.B, s *stacktest.Stack, resources int) {
			if s.Graph(graphOf(nil)); resources > 0 {
				inGo.idle(b, s, resources)
			}
		},
	}
	inGo = language{
		name: "Go",
		declare: func(b *testing.B, s *stacktest.Stack, units []workload.Unit) {
			var text strings.Builder
			check(b, gob.NewEncoder(&text).Encode(units))
			s.Write("units.gob", text.String())
			runGo(b, s, "program")
		},
		idle: func(b *testing.B, s *stacktest.Stack, resources int) {
			s.InstallPlugin("resource", "nothing", "1.0.0", built(b, "nothing"))
			s.Setenv(fmt.Sprint("RESOURCES=", resources))
			runGo(b, s, "nothing")
		},
	}
	inYAML = language{
		name:    "YAML",
		declare: func(b *testing.B, s *stacktest.Stack, units []workload.Unit) { runYAML(b, s, yamlResourcesOf(units)) },
		idle: func(b *testing.B, s *stacktest.Stack, resources int) {
			s.InstallPlugin("resource", "nothing", "1.0.0", built(b, "nothing"))
			var text strings.Builder
			for i := range resources {
				fmt.Fprintf(&text, "  thing-%d: {type: nothing:index:Thing}\n", i)
			}
			runYAML(b, s, text.String())
		},
	}
)

func runGo(b *testing.B, s *stacktest.Stack, program string) {
	s.InstallPlugin("language", program, "1.0.0", built(b, program))
	s.Write("Pulumi.yaml", "name: project\nruntime: "+program+"\n")
}

func runYAML(b *testing.B, s *stacktest.Stack, resources string) {
	testenv.Program(b, "pulumi-language-yaml", "run `make tools`")
	s.Write("Pulumi.yaml", "name: project\nruntime: yaml\nresources:\n"+cmp.Or(resources, "  {}\n"))
}

var programs struct {
	sync.Once
	dir string
}

// built returns one of the programs in the folders below this one.
func built(b *testing.B, name string) string {
	programs.Do(func() {
		var err error
		programs.dir, err = os.MkdirTemp("", "metrostate-bench")
		check(b, err)
		run(b, exec.Command("go", "build", "-ldflags=-s -w", "-o", programs.dir+string(filepath.Separator), "./..."))
	})
	return filepath.Join(programs.dir, name)
}

// stack returns a new stack of a workload.
func (l language) stack(b *testing.B, units []workload.Unit, env ...string) *stacktest.Stack {
	s := stacktest.New(b, env...)
	l.declare(b, s, units)
	return s
}

// idleStack returns a new stack of resources that do nothing.
func (l language) idleStack(b *testing.B, resources int) *stacktest.Stack {
	s := stacktest.New(b)
	l.idle(b, s, resources)
	return s
}

// emptyStack is the trial of the first update of a stack with no resource.
func (l language) emptyStack(b *testing.B) cost { return up(b, l.idleStack(b, 0)) }

func graphStack(b *testing.B, graph string, env ...string) *stacktest.Stack {
	s := stacktest.New(b, env...)
	s.Graph(graph)
	return s
}

func up(b *testing.B, s *stacktest.Stack, flags ...string) cost {
	return run(b, s.Pulumi(append([]string{"up", "--skip-preview", "--suppress-outputs"}, flags...)...))
}

// deployed updates a stack as set-up, without the checkpoints that make that slow.
func deployed(b *testing.B, s *stacktest.Stack) *stacktest.Stack {
	s.Setenv("PULUMI_SKIP_CHECKPOINTS=true")
	up(b, s)
	s.Setenv("PULUMI_SKIP_CHECKPOINTS=false")
	return s
}

// unchanged deploys a stack, and returns the trial of an update that has nothing to do.
func unchanged(b *testing.B, box *sandbox.Sandbox, s *stacktest.Stack) trial {
	deployed(b, s)
	return func(b *testing.B) cost { return counted(box, func() cost { return up(b, s, "--expect-no-changes") }) }
}

func zoneOf(box *sandbox.Sandbox) workload.Zone {
	return workload.Zone{Server: box.DNS().Addr(), Name: box.DNS().Zone(), KeyName: box.DNS().KeyName()}
}

// dial connects to a sandbox as a plain Go program would.
func dial(b *testing.B, box *sandbox.Sandbox, endpoints ...string) *metropolis.Client {
	if endpoints == nil {
		endpoints = box.Endpoints()
	}
	client, err := metropolis.Connect(b.Context(), entities.MetropolisConnection{Endpoints: endpoints, Proxy: box.Proxy(), ConfigDir: box.ConfigDir()}, nil)
	check(b, err)
	b.Cleanup(client.Close)
	return client
}
