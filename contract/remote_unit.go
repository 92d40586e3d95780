package contract

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A remoteUnit is a unit whose Check and Build run in a library's plugin.
type remoteUnit struct {
	spec   *Spec
	plugin *Plugin
}

func (u *remoteUnit) Spec() *Spec { return u.spec }

func (u *remoteUnit) Check(settings property.Map, connected []string) []Problem {
	problems, err := u.plugin.check(u.spec.ID, settings, connected)
	if err != nil {
		return []Problem{{[]string{"type"}, fmt.Sprintf("the library %s could not check it: %v", u.plugin.Name, err)}}
	}
	return problems
}

func (u *remoteUnit) Instantiate(ctx *pulumi.Context, instance Instance, opts ...pulumi.ResourceOption) (map[string]AnyWire, error) {
	name := instance.Name
	settings, inputs, err := u.spec.futures(instance)
	if err != nil {
		return nil, err
	}
	properties := pulumi.Map{exactKey: pulumi.Bool(true)}
	for key, setting := range settings {
		properties[key] = setting
	}
	for key, input := range inputs {
		p, _ := u.spec.Input(key)
		properties[key] = send(input, p.Type)
	}
	provider, err := u.plugin.provider(ctx)
	var component pulumi.ResourceState
	if err == nil {
		err = ctx.RegisterRemoteComponentResource(u.spec.Token, name, properties, &component, append(opts, pulumi.Provider(provider))...)
	}
	if err != nil {
		return nil, &UnitError{name, u.spec.ID, err}
	}

	outputs := map[string]AnyWire{}
	for _, p := range u.spec.Outputs {
		outputs[p.Name] = AnyWire{compute(func(r *Reader) (tree, error) {
			// Only the raw outputs are unknown and secret field by field.
			raw, _ := r.awaitOutput(pulumi.InternalGetRawOutputs(&component)).Value.(resource.PropertyMap)
			output, ok := raw[resource.PropertyKey(p.Name)]
			if !ok {
				return unknown, nil // The engine skipped the unit.
			}
			value := fromProperty(resource.FromResourcePropertyValue(output))
			return value, missingIn(value)
		}), p.Multiple}
	}
	return outputs, nil
}

// noDownload is an address from which Pulumi can fetch nothing. With no address in the state, a destroy on a machine
// that lacks the plugin would download and run whatever has its name at Pulumi's default source.
const noDownload = "install-the-plugin-first:"

// provider registers the library's provider, once for a program. Unlike a default provider it holds the units'
// own resources to the library's version, and keeps its name, and so [Call.StackToken], through an upgrade.
func (p *Plugin) provider(ctx *pulumi.Context) (pulumi.ProviderResource, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.providers[ctx] == nil {
		provider := &pulumi.ProviderResourceState{}
		err := ctx.RegisterResource("pulumi:providers:"+p.Name, p.Name, nil, provider, pulumi.Version(p.Version), pulumi.PluginDownloadURL(noDownload))
		if err != nil {
			return nil, err
		}
		p.providers[ctx] = provider
	}
	return p.providers[ctx], nil
}
