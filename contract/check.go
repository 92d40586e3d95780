package contract

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

// A Checker collects what is wrong with a unit's settings, beyond what their types say. Checks run with no network,
// both when a graph is validated and before the unit does anything. Settings are named as in a graph file;
// a name that the unit does not declare panics.
type Checker struct {
	spec     *Spec
	given    map[string]tree
	values   map[string]tree
	problems []Problem
}

// Given reports whether an arg or secret was set, or an input connected. A default does not count.
func (c *Checker) Given(name string) bool {
	c.mustExist(name)
	return c.given[name] != nil
}

// Reject records a problem with a setting.
func (c *Checker) Reject(name, format string, args ...any) {
	c.mustExist(name)
	c.problems = append(c.problems, Problem{[]string{name}, fmt.Sprintf(format, args...)})
}

// Needs rejects each of the dependent settings that is given without the one that would make it count.
func (c *Checker) Needs(needed string, dependents ...string) {
	for _, name := range dependents {
		if c.Given(name) && !c.Given(needed) {
			c.Reject(name, "has no effect without %s", needed)
		}
	}
}

// Setting returns the value of an arg, its default included. ok is false if it has none, or that is not yet known.
func Setting[T any](c *Checker, name string) (value T, ok bool) {
	c.mustExist(name)
	value, found, err := decode[T](c.values[name])
	return value, c.values[name] != nil && !found.unknown && err == nil
}

// Check rejects an arg for which valid fails. It passes over one that has no known value.
func Check[T any](c *Checker, name string, valid func(T) error) {
	if value, ok := Setting[T](c, name); ok {
		if err := valid(value); err != nil {
			c.Reject(name, "%v", err)
		}
	}
}

// CheckText rejects a text arg that does not parse, or each such item of a list of texts.
func CheckText[T any](c *Checker, name string, parse func(string) (T, error)) {
	c.mustExist(name)
	check := func(t tree, path ...string) {
		t, _ = reveal(t)
		if text, ok := t.(string); ok && len(c.problems) < maxProblems {
			if _, err := parse(text); err != nil {
				c.problems = append(c.problems, Problem{path, err.Error()})
			}
		}
	}
	value, _ := reveal(c.values[name])
	check(value, name)
	items, _ := value.([]tree)
	for i, item := range items {
		check(item, name, strconv.Itoa(i))
	}
}

func (c *Checker) mustExist(name string) {
	_, isSetting := c.spec.Settings.Property(name)
	if _, isInput := c.spec.Input(name); !isSetting && !isInput {
		panic(fmt.Sprintf("contract: %s has no arg, secret or input %q", c.spec.ID, name))
	}
}

// Check returns what the types alone find wrong with some settings, and the named inputs being the ones connected.
func (s *Spec) Check(settings property.Map, connected []string) []Problem {
	_, problems := s.check(fromProperty(property.New(settings)).(map[string]tree), connected, nil)
	return problems
}

// check validates a unit's settings and connections. It returns the settings with their defaults.
func (s *Spec) check(settings map[string]tree, connected []string, rules func(*Checker)) (map[string]tree, []Problem) {
	c := &Checker{spec: s, given: make(map[string]tree, len(settings)+len(connected))}
	c.values = s.Settings.conformFields(settings, nil, &c.problems)
	for name, value := range settings {
		c.given[name] = value
	}
	for _, name := range connected {
		c.given[name] = unknown
	}
	for _, input := range s.Inputs {
		if input.Required && !slices.Contains(connected, input.Name) {
			c.Reject(input.Name, "is required: connect an output of type %s", input.Entity.ID)
		}
	}
	if rules != nil && len(c.problems) < maxProblems {
		rules(c)
	}
	redactors := map[string]redactor{}
	for i, p := range c.problems {
		name := p.Path[0]
		if _, made := redactors[name]; !made {
			redactors[name] = newRedactor(c.values[name])
		}
		c.problems[i].Message = redactors[name].redact(p.Message)
	}
	return c.values, c.problems
}
