package entities_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	. "github.com/metrostate-io/metrostate/entities"
)

type vectorInput struct {
	Endpoints, Current, Inputs json.RawMessage
	Filter                     []Visibility
	Types                      []EndpointType
	Level, FQDN                string
	Mode                       PatchMode
	Args                       []string
	Policy                     InternalIPsPolicy
	Providers                  []DNSProvider
	Nodes                      []struct {
		Status struct{ Addresses []NodeAddress }
	}
}

func as[T any](raw json.RawMessage) (v T) {
	if err := json.Unmarshal(raw, &v); err != nil {
		panic(err)
	}
	return v
}

func patch[E Endpoint](in vectorInput) (any, error) {
	return PatchEndpoints(as[[]E](in.Current), in.Mode, in.Args, as[[]E](in.Inputs))
}

func name[E Endpoint](in vectorInput) (any, error) {
	named, targets, err := NameEndpoints(as[[]E](in.Endpoints), in.FQDN, in.Filter, in.Mode)
	requested := []map[string]any{}
	if err != nil || in.FQDN == "" {
		return map[string]any{"endpoints": named, "records": requested}, err
	}
	providers, err := ProvidersFor(in.FQDN, in.Providers)
	if err != nil {
		return nil, err
	}
	records, err := RecordsFor(in.FQDN, targets)
	for _, p := range providers {
		for _, r := range records {
			requested = append(requested, map[string]any{"provider": p.ID, "name": in.FQDN, "type": r.Type, "value": r.Value})
		}
	}
	return map[string]any{"endpoints": named, "records": requested}, err
}

func runVector(function string, raw json.RawMessage) (any, error) {
	switch function {
	case "parseL3Endpoint":
		return ParseL3Endpoint(as[string](raw))
	case "parseL4Endpoint":
		return ParseL4Endpoint(as[string](raw))
	case "parseL34Endpoint":
		e, err := ParseAnyEndpoint(as[string](raw))
		return HostOrService(e), err
	case "l34EndpointToString":
		if e := as[L4Endpoint](raw); e.Port != 0 {
			return e.String(), nil
		}
		return as[L3Endpoint](raw).String(), nil
	case "l4EndpointWithProtocolToString":
		return as[L4Endpoint](raw).URL(), nil
	case "l3EndpointToCidr":
		return as[L3Endpoint](raw).CIDR()
	}
	in := as[vectorInput](raw)
	switch function {
	case "filterEndpoints":
		return FilterEndpoints(as[[]L3Endpoint](in.Endpoints), in.Filter, in.Types...), nil
	case "updateEndpoints":
		if in.Level == "l4" {
			return patch[L4Endpoint](in)
		}
		return patch[L3Endpoint](in)
	case "detectExternalIps":
		var nodes [][]NodeAddress
		for _, n := range in.Nodes {
			nodes = append(nodes, n.Status.Addresses)
		}
		return DetectExternalIPs(nodes, in.Policy), nil
	case "updateEndpointsWithFqdn":
		if list := as[[]L4Endpoint](in.Endpoints); len(list) > 0 && list[0].Port != 0 {
			return name[L4Endpoint](in)
		}
		return name[L3Endpoint](in)
	}
	panic("no rule for " + function)
}

func TestRecordedVectors(t *testing.T) {
	text, err := os.ReadFile("../testdata/highstate-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	type vector struct {
		Function, Note string
		Input          json.RawMessage
		Expected       any
	}
	recordsInAnyOrder := cmp.FilterPath(
		func(p cmp.Path) bool { return p.Index(-2).String() == `["records"]` },
		cmpopts.SortSlices(func(a, b any) bool { return fmt.Sprint(a) < fmt.Sprint(b) }))
	for i, c := range as[struct{ Cases []vector }](text).Cases {
		if c.Function == "kubeconfigApiEndpoints" {
			continue // Kubeconfigs are read, and these cases are run, in providers/kube.
		}
		t.Run(fmt.Sprint(i, "-", c.Function), func(t *testing.T) {
			got, err := runVector(c.Function, c.Input)
			if err != nil {
				got = map[string]bool{"error": true}
			}
			encoded, _ := json.Marshal(got)
			if diff := cmp.Diff(c.Expected, as[any](encoded), recordsInAnyOrder); diff != "" {
				t.Errorf("%s\ninput %s\nerror %v\n%s", c.Note, c.Input, err, diff)
			}
		})
	}
}
