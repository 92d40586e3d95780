package bench_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/units"
)

// flow writes a value as JSON, which is also YAML.
func flow[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// graphOf returns the units as a graph.yaml.
func graphOf(list []workload.Unit) string {
	if len(list) == 0 {
		return "version: 1\nunits: {}\n"
	}
	var text strings.Builder
	text.WriteString("version: 1\nunits:\n")
	for _, u := range list {
		fmt.Fprintf(&text, "  %s: %s\n", u.Name, flow(u))
	}
	return text.String()
}

// yamlResourcesOf returns the units as the resources of a Pulumi YAML program.
func yamlResourcesOf(list []workload.Unit) string {
	var text strings.Builder
	isList := map[string]bool{}
	for _, u := range list {
		definition, _ := units.Library.Unit(u.Type)
		spec := definition.Spec()
		for _, port := range spec.Outputs {
			isList[u.Name+"."+port.Name] = port.Multiple
		}
		properties := map[string]json.RawMessage{}
		if err := json.Unmarshal([]byte(flow(u.Args)), &properties); err != nil {
			panic(err)
		}
		for name, reference := range u.Secrets {
			properties[name] = json.RawMessage(flow("$" + reference))
		}
		for name, from := range u.Inputs {
			wire := flow("${" + from + "}")
			if port, _ := spec.Input(name); port.Multiple && !isList[from] {
				wire = "[" + wire + "]"
			}
			properties[name] = json.RawMessage(wire)
		}
		fmt.Fprintf(&text, "  %s: {type: %q, properties: %s}\n", u.Name, spec.Token, flow(properties))
	}
	return text.String()
}
