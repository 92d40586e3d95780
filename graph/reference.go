package graph

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// A part of a scalar is a reference or, with no source, plain text.
type part struct{ source, text string }

func (p part) String() string { return "${" + p.source + ":" + p.text + "}" }

var sources = []string{"config", "env", "file", "arg", "secret"}

// splitReferences cuts a scalar into parts. No part is empty, and no two plain parts are neighbours.
func splitReferences(text string) (parts []part, err error) {
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			parts = append(parts, part{text: plain.String()})
			plain.Reset()
		}
	}
	for {
		before, after, found := strings.Cut(text, "${")
		if escaped, ok := strings.CutSuffix(before, "$"); ok && found {
			plain.WriteString(escaped + "${")
			text = after
			continue
		}
		plain.WriteString(before)
		if flush(); !found {
			return parts, nil
		}
		inside, rest, closed := strings.Cut(after, "}")
		source, name, _ := strings.Cut(inside, ":")
		source, name = strings.TrimSpace(source), strings.TrimSpace(name)
		switch {
		case !closed:
			return nil, errors.New("a reference has no closing }; write $${ for a literal ${")
		case strings.Contains(inside, "${"):
			return nil, errors.New("a reference cannot hold another")
		case name == "":
			return nil, errors.New("a reference is written as ${config:KEY}, ${env:NAME} or ${file:PATH}; write $${ for a literal ${")
		case !slices.Contains(sources, source):
			return nil, fmt.Errorf("unknown kind of reference %q; %s", source, contract.Suggest(source, sources))
		}
		parts, text = append(parts, part{source, name}), rest
	}
}

// wholeReference returns the reference that is all of a scalar, but for white space.
func wholeReference(n *Node) (part, bool) {
	parts, _ := splitReferences(strings.TrimSpace(n.Text))
	if len(parts) != 1 || parts[0].source == "" {
		return part{}, false
	}
	return parts[0], true
}

// IsSecretReference reports whether a value may stand under secrets. Any other may be the secret itself.
func (n *Node) IsSecretReference() bool {
	ref, ok := wholeReference(n)
	return ok && ref.source != "arg"
}

// References lists what a value and all inside it take from one source, such as arg.
func (n *Node) References(source string) (names []string) {
	parts, _ := splitReferences(n.Text)
	for _, p := range parts {
		if p.source == source {
			names = append(names, p.text)
		}
	}
	for _, item := range n.Items {
		names = append(names, item.References(source)...)
	}
	for _, e := range n.Entries {
		names = append(names, e.Value.References(source)...)
	}
	return names
}

func holdsReference(n *Node) bool {
	return strings.Contains(strings.ReplaceAll(n.Text, "$${", ""), "${") || slices.ContainsFunc(n.Items, holdsReference) ||
		slices.ContainsFunc(n.Entries, func(e Entry) bool { return holdsReference(e.Value) })
}

var unknown = property.New(property.Computed)

// An environment gives references their values. In the nil environment all are unknown.
type environment struct {
	ctx *pulumi.Context
	// dir is where the paths of files start.
	dir string
	// written is read when the first config key is.
	written *writtenConfig
}

// value returns what a reference stands for, without the white space around it.
func (e *environment) value(ref part) (property.Value, error) {
	if e == nil {
		return unknown, nil
	}
	var text string
	var set, secret bool
	switch ref.source {
	case "config":
		key := configKey(e.ctx, ref.text)
		if text, set = e.ctx.GetConfig(key); !set {
			return unknown, fmt.Errorf("the config key %q is not set; set it with `pulumi config set %s`", ref.text, ref.text)
		}
		if e.written == nil {
			e.written = readConfig(e.ctx)
		}
		if err := e.written.check(key, text); err != nil {
			return unknown, err
		}
		secret = e.ctx.IsConfigSecret(key)
	case "env":
		if text, set = os.LookupEnv(ref.text); !set {
			return unknown, fmt.Errorf("the environment variable %s is not set", ref.text)
		}
	case "file":
		content, err := readText(e.dir, ref.text)
		if err != nil {
			return unknown, fmt.Errorf("%s: %w", ref, err)
		}
		text = strings.ReplaceAll(string(content), "\r\n", "\n")
	}
	return property.New(secrets.Trim(text)).WithSecret(secret), nil
}

// secret returns a secret as it travels. One from the environment or a file stays a reference, but must be readable now.
func (e *environment) secret(ref part) (property.Value, error) {
	if e == nil {
		return unknown, nil
	}
	if ref.source != "config" {
		probe := ref
		if ref.source == "file" {
			probe.text = Within(e.dir, ref.text)
		}
		_, err := secrets.Resolve(entities.Secret(probe.String()))
		return property.New(ref.String()).WithSecret(true), err
	}
	value, err := e.value(ref)
	fail := func(cause string) (property.Value, error) {
		return unknown, fmt.Errorf("the config key %q %s; set it with `pulumi config set --secret %s`", ref.text, cause, ref.text)
	}
	switch {
	case err != nil:
		return fail("is not set")
	case !value.Secret():
		return fail("is not a secret")
	case value.AsString() == "":
		return fail("is empty")
	}
	if _, _, isReference := entities.Secret(value.AsString()).Reference(); isReference {
		return fail("holds a reference, and must hold the secret itself")
	}
	return value, nil
}
