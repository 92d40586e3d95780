package editor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
	"github.com/metrostate-io/metrostate/units"
)

// existingCluster is the unit whose settings are a connection, so that its fleet can be shown before any deployment.
const existingCluster = "metropolis.existing-cluster"

// clusterPort names the first port that carries a Metropolis cluster, if there is one.
func clusterPort(ports []contract.Port) string {
	for _, p := range ports {
		if p.Entity.ID == (entities.MetropolisCluster{}).EntityMeta().ID {
			return p.Name
		}
	}
	return ""
}

// connection says how to reach the cluster on a wire, and lists the secrets that an error must not quote.
func (p *project) connection(ctx context.Context, r fleetRequest, w graph.Wire) (c entities.MetropolisConnection, secrets []string, err error) {
	if r.From == "" {
		return c, nil, nil
	}
	f, err := p.readable(r.draft)
	if err != nil {
		return c, nil, err
	}
	text, err := edit.Copy(f, []string{w.Unit})
	if err != nil {
		return c, nil, err
	}
	fromSettings := f.Unit(w.Unit).Type.Text == existingCluster
	info := pulumi.RunInfo{Project: p.name}
	if r.Stack != "" && (!fromSettings || len(f.Root.Get("units").Get(w.Unit).References("config")) > 0) {
		if secrets, err = p.readConfig(ctx, r.Stack, &info); err != nil {
			return c, nil, err
		}
	}
	if fromSettings {
		c, err = p.connectionFromSettings(ctx, text, info)
	} else {
		c, err = p.connectionFromState(ctx, r.deployedRequest)
	}
	if c.ConfigDir != "" {
		c.ConfigDir = graph.Within(p.programDir(), c.ConfigDir)
	}
	for _, secret := range []*entities.Secret{&c.OwnerKey, &c.OwnerCertificate, &c.CACertificate} {
		if source, path, _ := secret.Reference(); source == "file" {
			*secret = entities.Secret("${file:" + graph.Within(p.programDir(), path) + "}")
		}
	}
	return c, secrets, err
}

func (p *project) readConfig(ctx context.Context, stack stackName, info *pulumi.RunInfo) (secrets []string, err error) {
	s, err := p.stack(ctx, stack)
	if err != nil {
		return nil, err
	}
	config, err := s.GetAllConfig(ctx)
	info.Config = map[string]string{}
	for key, entry := range config {
		if info.Config[key] = entry.Value; entry.Secret {
			info.ConfigSecretKeys = append(info.ConfigSecretKeys, key)
			// A list is split at commas, and an error may quote one item.
			secrets = append(secrets, strings.Fields(strings.ReplaceAll(entry.Value, ",", " "))...)
		}
	}
	return secrets, brief(err)
}

// A listener stands in for a unit, and notes the settings that a deployment would give it.
type listener struct {
	contract.Unit
	settings property.Map
}

func (l *listener) Instantiate(_ *pulumi.Context, instance contract.Instance, _ ...pulumi.ResourceOption) (map[string]contract.AnyWire, error) {
	l.settings = instance.Settings
	return nil, nil
}

// connectionFromSettings resolves a graph of one unit as a deployment would, with no engine.
func (p *project) connectionFromSettings(ctx context.Context, text []byte, info pulumi.RunInfo) (c entities.MetropolisConnection, err error) {
	unit, _ := units.Library.Unit(existingCluster)
	heard := &listener{Unit: unit}
	g, _ := graph.Parse(p.main, text, graph.Options{Units: []contract.Unit{heard}, Dir: p.dir}) // Deploy returns the same error.
	program, err := pulumi.NewContext(ctx, info)
	if err != nil {
		return c, err
	}
	defer func() { _ = program.Close() }()
	if err := graph.Deploy(program, g); err != nil {
		// The positions are not those of the user's file.
		if problems, ok := errors.AsType[graph.Problems](err); ok {
			err = fmt.Errorf("unit %q: %s: %s", problems[0].Unit, strings.Join(problems[0].Path, "."), problems[0].Message)
		}
		return c, err
	}
	get := func(name string) string {
		if value := heard.settings.Get(name); value.IsString() {
			return strings.TrimSpace(value.AsString())
		}
		return ""
	}
	c = entities.MetropolisConnection{
		Proxy: get("proxy"), ConfigDir: get("configDir"), OwnerKey: entities.Secret(get("ownerKey")),
		OwnerCertificate: entities.Secret(get("ownerCertificate")), CACertificate: entities.Secret(get("caCertificate")),
	}
	if endpoints := heard.settings.Get("endpoints"); endpoints.IsArray() {
		for _, endpoint := range endpoints.AsArray().All {
			c.Endpoints = append(c.Endpoints, endpoint.AsString())
		}
	}
	if fingerprint := get("caFingerprint"); fingerprint != "" {
		c.CAFingerprint, err = entities.ParseFingerprint(fingerprint)
	}
	return c, err
}

func (p *project) connectionFromState(ctx context.Context, r deployedRequest) (entities.MetropolisConnection, error) {
	var deployed entities.MetropolisCluster
	notYet := fmt.Errorf("the nodes of %s are shown once it has been deployed", r.From)
	if r.Stack == "" {
		return deployed.Connection, notYet
	}
	values, err := p.outputs(ctx, r, true)
	if err != nil {
		return deployed.Connection, err
	}
	if len(values) != 1 || values[0] == nil {
		return deployed.Connection, notYet
	}
	text, err := json.Marshal(values[0])
	if err == nil {
		err = json.Unmarshal(text, &deployed)
	}
	return deployed.Connection, err
}
