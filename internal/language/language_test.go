package language_test

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units"
)

const host = `version: 1
units:
  host:
    type: network.l3-endpoint
    args:
      endpoint: ${config:hosts}
outputs:
  host: host.endpoint
`

// noise is what Pulumi and its SDK put around an error.
var noise = []string{"waiting for RPCs", "marshaling", "rpc error", "unhandled", "monitor shut down"}

func hasUnit(urns []string, name string) bool {
	return slices.ContainsFunc(urns, func(urn string) bool { return strings.HasSuffix(urn, "::"+name) })
}

func TestPulumiCommandsGiveNoWarning(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	s.Write("Pulumi.yaml", "name: project\nruntime: metrostate\nmain: site/edge.yaml\n")
	s.Write("site/edge.yaml", host)
	s.Run("config", "set", "hosts", "edge.example.com")
	s.Run("install").Lacks("warning")
	s.Run("up").Has("edge.example.com").Lacks("warning")
	s.Run("about").Has("version='" + units.Library.Version + "'").Lacks("warning")
}

func TestABadGraphLeavesTheStackAlone(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	s.Fail("preview").Has("graph.yaml: no such file").Lacks(noise...)
	s.Graph(host)
	s.Run("config", "set", "hosts", "edge.example.com")
	s.Up()
	before := s.URNs()

	s.Graph(host, "endpoint: $", "endpont: $")
	s.Fail("up", "--skip-preview").Has(`graph.yaml:6:7: unit "host": endpont: unknown arg; did you mean "endpoint"?`).Lacks(noise...)
	s.Graph(host, "config:hosts", "env:UNSET")
	s.Fail("up", "--skip-preview").Has(`graph.yaml:6:17: unit "host": endpoint: the environment variable UNSET is not set`).Lacks(noise...)
	if after := s.URNs(); !slices.Equal(before, after) {
		t.Errorf("the state went from %v to %v", before, after)
	}
	s.Run("stack", "output").Has("edge.example.com")
	s.Write("graph.yaml", "\tbroken")
	s.Run("destroy", "--skip-preview")
}

func TestAUnitsFailureIsPlain(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	s.Graph("version: 1\nunits:\n  prod:\n    type: metropolis.existing-cluster\n    args: {endpoints: '127.0.0.1:1', configDir: nowhere}\n")
	s.Fail("preview").Has(`graph.yaml:3:3: unit "prod" (metropolis.existing-cluster): `, "nowhere").Lacks(noise...)
}

const (
	zone = `version: 1
units:
  zone:
    type: dns.rfc2136
    args:
      server: ${env:SANDBOX_DNS_SERVER}
      zone: ${env:SANDBOX_DNS_ZONE}
      keyName: ${env:SANDBOX_TSIG_NAME}
    secrets:
      keySecret: ${env:SANDBOX_TSIG_SECRET}
`
	records = `  www:
    type: dns.record-set
    args:
      fqdn: www.${env:SANDBOX_DNS_ZONE}
      values: ${config:values}
    inputs: {dnsProviders: zone.dnsProvider}
`
)

func TestMovesReplaceNothing(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t, stacktest.Sandbox(t, sandbox.Options{Controllers: 1}).Env()...)
	s.Run("config", "set", "--path", "values[0]", "192.0.2.1")
	s.Write("parts/site.yaml", "version: 1\ninputs: {dns: {entity: dns.provider}}\nunits:\n"+strings.Replace(records, "zone.dnsProvider", "inputs.dns", 1))
	const use = ": {type: ./parts/site.yaml, inputs: {dns: zone.dnsProvider}"
	s.Graph(zone + records)
	s.Up()
	for _, step := range []struct{ units, name string }{
		{"  site" + use + "}", "site.www"},
		{"  edge" + use + ", renamedFrom: site}", "edge.www"},
		{records + "    renamedFrom: edge.www", "www"},
	} {
		s.Graph(zone + step.units)
		s.Up().Lacks("creat", "delet", "replac")
		if urns := s.URNs(); !hasUnit(urns, step.name) {
			t.Errorf("the state lacks %s: %v", step.name, urns)
		}
	}
	s.ExpectClean()
}

func TestAResourcesFailureIsToldOnce(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t, stacktest.Sandbox(t, sandbox.Options{Controllers: 1}).Env()...)
	s.Graph(approval, "ARGS", "timeout: 1s")
	for _, flag := range []string{"--continue-on-error=false", "--continue-on-error"} {
		s.Fail("up", "--skip-preview", flag).Has(absentNode).Lacks(noise...).Lacks("graph.yaml:")
	}
}

const (
	absentNode = "metropolis-5f1c0b6e9d2a47c38e0a1b2c3d4e5f60"
	approval   = `version: 1
units:
  prod: {type: metropolis.existing-cluster}
  rack: {type: metropolis.node-approval, args: {nodeIds: ` + absentNode + `, ARGS}, inputs: {cluster: prod.cluster}}
outputs: {nodes: rack.nodes}
`
)

func TestAnInterruptEndsTheRunAndDeletesNothing(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t, stacktest.Sandbox(t, sandbox.Options{Controllers: 1}).Env()...)
	s.Graph(host, "${config:hosts}", "edge.example.com")
	s.Up()
	s.Graph(approval, "ARGS", "timeout: 1h")
	command := s.Pulumi("up", "--skip-preview")
	pipe, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("pulumi did not start:", err)
	}
	output := bufio.NewReader(pipe)
	for line := ""; !strings.Contains(line, absentNode); {
		if line, err = output.ReadString('\n'); err != nil {
			t.Fatal("the approval never waited:", err)
		}
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Skip("this system cannot interrupt a process:", err)
	}
	rest, _ := io.ReadAll(output)
	if err := command.Wait(); err == nil || !command.ProcessState.Exited() {
		t.Errorf("pulumi ended with %v\n%s", err, rest)
	}
	if urns := s.URNs(); !hasUnit(urns, "host") {
		t.Errorf("a run that was cut short deleted a unit: %v", urns)
	}
}

func TestAboutListsLibraries(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	s.Graph(host + "libraries: {acme: 1.2.3}\n")
	s.Run("about").Has("acme", "1.2.3")
}
