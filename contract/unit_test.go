package contract

import (
	"errors"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/entities"
)

type probeArgs struct {
	Host  pulumix.Input[string]            `unit:"host"`
	Port  pulumix.Input[int]               `unit:"port" default:"80" min:"1" max:"65535"`
	Mode  pulumix.Input[entities.Protocol] `unit:"mode" default:"tcp"`
	Peers pulumix.Input[[]string]          `unit:"peers,optional" max:"2"`
	Odd   pulumix.Input[entities.Quirks]   `unit:"odd,optional"`
	Token pulumix.Input[string]            `unit:"token,optional" secret:"true"`
	Extra Wire[[]entities.L4Endpoint]      `unit:"extra,optional"`
}

type probe struct {
	pulumi.ResourceState
	Services Wire[[]entities.L4Endpoint] `unit:"services"`
	Spare    Wire[entities.L4Endpoint]   `unit:"spare"`
}

var probeUnit = Define(Family{Package: "test"}, Definition[probeArgs, probe]{
	ID: "test.probe",
	Check: func(c *Checker) {
		CheckText(c, "host", entities.ParseL3Endpoint)
		CheckText(c, "peers", entities.ParseL3Endpoint)
		c.Needs("peers", "token")
	},
	Build: func(_ *Scope, args *probeArgs, out *probe) error {
		out.Services = Derive(func(r *Reader) ([]entities.L4Endpoint, error) {
			host, err := entities.ParseL3Endpoint(Get(r, args.Host))
			return append(Get(r, args.Extra), host.WithPort(Get(r, args.Port), Get(r, args.Mode))), err
		})
		out.Spare = Derive(func(*Reader) (entities.L4Endpoint, error) {
			return entities.L4Endpoint{}, Missing(errors.New("none is left"))
		})
		return nil
	},
})

type noResources struct{}

func (noResources) NewResource(pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	return "id", nil, nil
}
func (noResources) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

func runProgram(program pulumi.RunFunc) error {
	return pulumi.RunErr(program, pulumi.WithMocks("project", "stack", noResources{}))
}

func TestDefaultsApplyOnBothPaths(t *testing.T) {
	err := runProgram(func(ctx *pulumi.Context) error {
		typed, err := probeUnit.New(ctx, "typed", &probeArgs{Host: pulumi.String("a.test")})
		if err != nil {
			return err
		}
		outputs, err := probeUnit.Instantiate(ctx, Instance{Name: "untyped", Settings: property.NewMap(map[string]property.Value{"host": property.New("a.test")})})
		const want = "[[hostname:a.test port:80 protocol:tcp type:hostname visibility:public]]"
		if a, b := show(t, typed.Services), show(t, Wire[int]{outputs["services"].future}); a != want || b != want {
			t.Errorf("got %s and %s, want %s", a, b, want)
		}
		return err
	})
	if err != nil {
		t.Errorf("an output that is missing and unused should fail nothing: %v", err)
	}
}

func TestBadSettingsFailAGoProgramByName(t *testing.T) {
	host := pulumi.String("a.test")
	for want, args := range map[string]*probeArgs{
		"host: is required":                     nil,
		"token: has no effect without peers":    {Host: host, Token: pulumi.String("t")},
		"port: must be at least 1":              {Host: host, Port: pulumi.Int(0)},
		`mode: "tpc" is not a valid value; did`: {Host: host, Mode: pulumix.Val(entities.Protocol("tpc"))},
		`peers.1: endpoint "a:1"`:               {Host: host, Peers: pulumi.ToStringArray([]string{"a", "a:1"})},
		"peers: has 3 items":                    {Host: host, Peers: pulumi.ToStringArray([]string{"a", "b", "c"})},
		`host: endpoint "[secret]"`:             {Host: pulumi.ToSecret(pulumi.String("hunter2:80")).(pulumi.StringOutput)},
	} {
		err := runProgram(func(ctx *pulumi.Context) error {
			first, err := probeUnit.New(ctx, "first", args)
			if err == nil {
				_, err = probeUnit.New(ctx, "second", &probeArgs{Host: host, Extra: first.Services})
			}
			return err
		})
		if err == nil || !strings.Contains(err.Error(), `unit "first" (test.probe): `+want) || strings.Contains(err.Error(), "second") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAMissingOutputFailsTheUnitThatUsesIt(t *testing.T) {
	err := runProgram(func(ctx *pulumi.Context) error {
		first, err := probeUnit.New(ctx, "first", &probeArgs{Host: pulumi.String("a.test")})
		if err == nil {
			_, err = probeUnit.New(ctx, "second", &probeArgs{Host: pulumi.String("a.test"), Extra: List(first.Spare)})
		}
		return err
	})
	if err == nil || !strings.Contains(err.Error(), `unit "second"`) || !strings.Contains(err.Error(), "none is left") {
		t.Errorf("got %v", err)
	}
}

func TestCheckReportsEverythingTogether(t *testing.T) {
	var got []string
	for _, p := range probeUnit.Check(property.NewMap(map[string]property.Value{
		"host": property.New(property.Computed), "prot": property.New(1.0), "port": property.New(1.5),
		"odd": property.New(map[string]property.Value{"tunDevicePolicy": property.New(map[string]property.Value{"typ": property.New("host")})}),
	}), nil) {
		got = append(got, p.Error())
	}
	want := `prot: unknown field; did you mean "port"?
port: expected a whole number, got a number
odd.tunDevicePolicy.typ: unknown field; did you mean "type"?
odd.tunDevicePolicy.type: is required`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}
