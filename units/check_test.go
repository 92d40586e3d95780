package units_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/metrostate-io/metrostate/units"
)

// An arg that a unit would not act on, or could not, is refused offline.
func TestSettingsThatAreRefused(t *testing.T) {
	for _, c := range []struct{ unit, settings, inputs, want string }{
		{"metropolis.existing-cluster", `{}`, "", ""},
		{"metropolis.existing-cluster", `{"ownerKey": "k"}`, "", "ownerKey: has no effect without ownerCertificate"},
		{"metropolis.existing-cluster", `{"ownerKey": "k", "ownerCertificate": "c", "configDir": "d"}`, "", "configDir: has no effect"},
		{"metropolis.existing-cluster", `{"endpoints": []}`, "", "endpoints: needs at least 1"},
		{"metropolis.existing-cluster", `{"caFingerprint": "abc"}`, "", "64 hex digits"},
		{"metropolis.existing-cluster", `{"externalIps": ["lb.test"]}`, "", "must be an IP address"},
		{"metropolis.existing-cluster", `{"quirks": {"tunDevicePolicy": {"type": "plugin"}}}`, "", "resourceName"},
		{"metropolis.node-approval", `{}`, "cluster", "nodeIds: is required"},
		{"metropolis.node-approval", `{"nodeIds": []}`, "", "cluster: is required"},
		{"metropolis.node-approval", `{"labels": {}, "trustNodeLabels": true}`, "cluster", "every waiting node"},
		{"metropolis.node-approval", `{"nodeIds": [], "trustNodeLabels": true}`, "cluster", "no effect without labels"},
		{"metropolis.node-approval", `{"nodeIds": [], "timeout": "10"}`, "cluster", "with its unit"},
		{"metropolis.node-selector", `{"labels": {}}`, "cluster", "labels: is empty"},
		{"metropolis.node-selector", `{"roles": []}`, "cluster", "roles: is empty"},
		{"k8s.cert-manager", `{"values": "a: 1\n\tb: 2"}`, "k8sCluster", "tab"},
		{"k8s.existing-cluster", `{"kubeconfig": "k", "externalIps": [], "internalIpsPolicy": "never"}`, "", "internalIpsPolicy: has no effect"},
		{"k8s.cluster-patch", `{"apiEndpoints": ["lb.test"]}`, "k8sCluster", "needs a port"},
		{"k8s.cluster-dns", `{"fqdn": ""}`, "k8sCluster dnsProviders", "it is empty"},
		{"dns.record-set", `{"fqdn": "a.test"}`, "dnsProviders", "nothing to point at"},
		{"dns.record-set", `{"fqdn": "_dmarc.a.test", "type": "TXT", "values": ["v=DMARC1; p=none"]}`, "dnsProviders", ""},
		{"dns.record-set", `{"fqdn": "a.test", "type": "A", "values": ["::1"]}`, "dnsProviders", "record of type A"},
		{"dns.record-set", `{"fqdn": "a.test", "priority": 10, "values": ["192.0.2.1"]}`, "dnsProviders", "record of type MX"},
		{"dns.record-set", `{"fqdn": "a.test", "values": ["192.0.2.1", "b.test"]}`, "dnsProviders", "cannot have other targets"},
		{"dns.record-set", `{"fqdn": "a.test", "type": "MX", "values": ["b.test"]}`, "dnsProviders", "give both or neither"},
	} {
		var settings map[string]any
		if err := json.Unmarshal([]byte(c.settings), &settings); err != nil {
			t.Fatal(err)
		}
		unit, _ := units.Library.Unit(c.unit)
		problems := unit.Check(resource.FromResourcePropertyMap(resource.NewPropertyMapFromMap(settings)), strings.Fields(c.inputs))
		if (len(problems) == 0) != (c.want == "") || len(problems) > 1 || !strings.Contains(fmt.Sprint(problems), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.unit, c.settings, problems, c.want)
		}
	}
}

// A check that names a setting which its unit lacks would panic here.
func TestEveryUnitAcceptsItsDefaults(t *testing.T) {
	for _, unit := range units.Library.Units {
		for _, problem := range unit.Check(property.Map{}, nil) {
			if p, ok := unit.Spec().Settings.Property(problem.Path[0]); ok && p.Default != nil {
				t.Errorf("%s refuses its own default: %v", unit.Spec().ID, problem)
			}
		}
	}
}
