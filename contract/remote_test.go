package contract

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/entities"
)

func TestASealedEntityReturnsWithItsOwnMarks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zones := rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) (zone entities.DNSProvider) {
			zone.ID = rapid.String().Draw(t, "id")
			zone.ImplRef.Data.KeySecret = entities.Secret(rapid.StringN(1, 8, -1).Draw(t, "secret"))
			return zone
		}), 1, 4, func(zone entities.DNSProvider) string { return zone.ID }).Draw(t, "zones")
		var v vault
		original := encode(zones)
		sealed := v.seal(original, TypeOf[[]entities.DNSProvider]())
		items, secret := reveal(sealed)
		if !secret || toProperty(items).HasSecrets() {
			t.Fatalf("should be one secret with none inside: %#v", toProperty(sealed))
		}
		pickedOneByOne := mapChildren(items, func(item tree) tree { return secretIf(true, item) })
		for _, returned := range []tree{sealed, pickedOneByOne} {
			if got := toProperty(v.unseal(returned)); !got.Equals(toProperty(original)) {
				t.Fatalf("came back as %#v", got)
			}
		}
		edited := secretIf(true, replaced(items.([]tree)[0], []string{"domain"}, "the user's own secret"))
		if !toProperty(v.unseal(edited)).Secret() {
			t.Fatal("an edited entity lost its secrecy")
		}
	})
}

func TestSealingKeepsKnownFieldsBesideUnknownOnes(t *testing.T) {
	var v vault
	cluster := encode(entities.MetropolisCluster{ID: "id", Connection: entities.MetropolisConnection{OwnerKey: "key"}})
	sealed := v.seal(replaced(cluster, []string{"revision"}, unknown), TypeOf[entities.MetropolisCluster]())
	connection, secret := reveal(at(sealed, "connection"))
	if at(sealed, "id") != "id" || !isUnknown(at(sealed, "revision")) || !secret || at(connection, "ownerKey") != "key" {
		t.Errorf("sealed as %#v", toProperty(sealed))
	}
}

func TestAnUnknownInputIsRecalledOnlyWhenOneOutputFits(t *testing.T) {
	port := func(id string, multiple bool) Port { return Port{Entity: entities.Meta{ID: id}, Multiple: multiple} }
	cluster, hosts := port("cluster", false), port("host", true)
	var f forecasts
	f.byUnit.Store("rack", []forecast{{cluster, "rack's", []string{"approval"}}, {hosts, "some", nil}, {hosts, "others", nil}})
	f.byUnit.Store("names", []forecast{{cluster, "names'", []string{"rack", "approval", "records"}}})
	for _, c := range []struct {
		port         Port
		dependencies []string
		want         tree
	}{
		{cluster, []string{"rack"}, "rack's"},
		{cluster, []string{"approval", "rack", "names", "records"}, "names'"},
		{cluster, []string{"rack", "something else"}, unknown},
		{cluster, []string{"approval"}, unknown},
		{port("cluster", true), []string{"rack"}, unknown},
		{hosts, []string{"rack"}, unknown},
	} {
		if got := f.recall(&c.port, c.dependencies); got != c.want {
			t.Errorf("%s from %v: got %v, want %v", c.port.Entity.ID, c.dependencies, got, c.want)
		}
	}
}
