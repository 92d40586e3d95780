package contract

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A Scope is one instance of a unit, as its Build function sees it.
type Scope struct {
	ctx       *pulumi.Context
	name      string
	component pulumi.Resource
	blame     func(error) error
	given     func(name string) bool
	unused    []string
}

// Context returns the Pulumi program's context.
func (s *Scope) Context() *pulumi.Context { return s.ctx }

// Name returns the instance's name. The names of its resources must start with it, or they will not follow a rename.
func (s *Scope) Name() string { return s.name }

// Parent returns the option that puts a resource under the instance.
func (s *Scope) Parent() pulumi.ResourceOrInvokeOption { return pulumi.Parent(s.component) }

// Given reports whether an arg or secret was set, or an input connected. A default does not count.
func (s *Scope) Given(name string) bool { return s.given(name) }

// Used reports whether anything may read one of these outputs. If not, Build may leave them unset, which saves their
// lookups and their place in the state. Only a graph can tell that an output is unused.
func (s *Scope) Used(outputs ...string) bool {
	return slices.ContainsFunc(outputs, func(name string) bool { return !slices.Contains(s.unused, name) })
}

// Warn shows a warning under the instance.
func (s *Scope) Warn(format string, args ...any) {
	// A message that cannot be delivered means that the engine is gone, which the next call reports.
	_ = s.ctx.Log.Warn(fmt.Sprintf(format, args...), &pulumi.LogArgs{Resource: s.component})
}

// Note shows a line of information under the instance, in every preview and update.
func (s *Scope) Note(format string, args ...any) {
	_ = s.ctx.Log.Info(NoteMark+fmt.Sprintf(format, args...), &pulumi.LogArgs{Resource: s.component})
}
