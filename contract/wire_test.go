package contract

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/entities"
)

// show prints a wire's tree: ? for unknown, and <…> around a secret.
func show[T any](t *testing.T, w Wire[T]) string {
	t.Helper()
	value, err := new(Reader).try(w.future)
	if err != nil {
		return "error: " + err.Error()
	}
	var plain func(tree) tree
	plain = func(v tree) tree {
		if element, secret := reveal(v); secret {
			return fmt.Sprint("<", plain(element), ">")
		} else if isUnknown(v) {
			return "?"
		}
		return mapChildren(v, plain)
	}
	return strings.ReplaceAll(fmt.Sprint(plain(value)), "map", "")
}

type account struct {
	Name  string          `json:"name"`
	Token entities.Secret `json:"token,omitzero"`
	Home  struct {
		Host string `json:"host"`
		Key  string `json:"key,omitzero" secret:"true"`
	} `json:"home,omitzero"`
}

func accountName(a *account) *string { return &a.Name }
func accountHost(a *account) *string { return &a.Home.Host }
func accountKey(a *account) *string  { return &a.Home.Key }

func TestWiresAreUnknownAndSecretFieldByField(t *testing.T) {
	ann := Known(account{Name: "ann", Token: "t"})
	partly := With(ann, Set(accountHost, Unknown[string]()))
	hidden := pulumi.ToSecret(pulumi.String("s")).(pulumi.StringOutput)
	upper := func(in pulumix.Input[string]) Wire[string] {
		return Derive(func(r *Reader) (string, error) { return strings.ToUpper(Get(r, in)), nil })
	}
	nameOf := func(in Wire[account]) Wire[string] {
		return Derive(func(r *Reader) (string, error) { return Get(r, in).Name, nil })
	}
	failed := Derive(func(*Reader) (string, error) { return "", errors.New("broken") })
	for _, c := range []struct{ what, got, want string }{
		{"an unknown field", show(t, partly), "[home:[host:?] name:ann token:<t>]"},
		{"its neighbour", show(t, upper(Field(partly, accountName))), "ANN"},
		{"the whole of it", show(t, nameOf(partly)), "?"},
		{"a field of something unknown", show(t, Field(Unknown[account](), accountName)), "?"},
		{"a declared secret does not spread", show(t, nameOf(ann)), "ann"},
		{"any other secret does", show(t, nameOf(With(ann, Set(accountHost, hidden)))), "<ann>"},
		{"a secret taken out of its field", show(t, upper(Field(With(ann, Set(accountKey, pulumi.String("k"))), accountKey))), "<K>"},
		{"a field of a secret", show(t, Field(From(secretOutput(account{Name: "bo"})), accountName)), "<bo>"},
		{"a list", show(t, Each(Concat(List(partly), List(Unknown[account](), ann)), accountName)), "[ann ? ann]"},
		{"a list of unknown length", show(t, Concat(List(ann), Unknown[[]account]())), "?"},
		{"blanks", show(t, Each(Blank(List(ann, ann), accountName, func(i int) bool { return i == 1 }), accountName)), "[ann ?]"},
		{"a failure", show(t, With(ann, Set(accountName, upper(failed)))), "error: broken"},
		{"after something unknown", show(t, After(Known("x"), Unknown[int]())), "x"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", c.what, c.got, c.want)
		}
	}
}

func secretOutput[T any](value T) pulumix.Output[T] {
	return pulumix.Output[T]{OutputState: pulumi.ToSecret(pulumix.Val(value)).(pulumi.AnyOutput).OutputState}
}

func TestAsAnOrdinaryOutputAWireIsAllOrNothing(t *testing.T) {
	for _, c := range []struct {
		wire          Wire[account]
		known, secret bool
	}{
		{Known(account{Name: "ann"}), true, false},
		{Known(account{Name: "ann", Token: "t"}), true, true},
		{With(Known(account{Name: "ann"}), Set(accountHost, Unknown[string]())), false, false},
	} {
		result, err := awaitOutput(pulumix.Apply(c.wire, func(a account) string { return a.Name }))
		if err != nil || result.Known != c.known || result.Secret != c.secret || c.known && result.Value != "ann" {
			t.Errorf("%s gives %+v, %v", show(t, c.wire), result, err)
		}
	}
}

func TestEntitiesCrossThePluginBoundaryWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.Make[struct {
			Cluster entities.MetropolisCluster `json:"cluster"`
			Nodes   []entities.Node            `json:"nodes"`
		}]().Draw(t, "value")
		sent.Cluster.Quirks.FallbackKubeAPIAccess = &entities.KubeAPIAccess{ServerPort: rapid.IntRange(1, 65535).Draw(t, "port")}
		sent.Cluster.Connection.OwnerKey += "owner key"

		message, err := toRPC(encode(sent))
		if err != nil {
			t.Fatal(err)
		}
		arrived, err := fromRPC(message)
		if err != nil {
			t.Fatal(err)
		}
		if _, secret := reveal(at(arrived, "cluster", "connection", "ownerKey")); !secret {
			t.Fatal("the owner key arrived as plain text")
		}
		received := reflect.New(reflect.TypeOf(sent)).Elem()
		var found decoding
		if err := found.into(received, arrived, false); err != nil || found != (decoding{}) {
			t.Fatalf("decoding found %+v, %v", found, err)
		}
		if diff := cmp.Diff(sent, received.Interface(), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAFieldCanBeHandedToAnotherProvider(t *testing.T) {
	key := pulumix.Cast[pulumi.StringOutput](Field(With(Known(account{}), Set(accountKey, pulumi.String("k"))), accountKey))
	result, err := awaitOutput(pulumi.Sprintf("%s!", key.ApplyT(strings.ToUpper)))
	if err != nil || result.Value != "K!" || !result.Secret {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestLargeMapsAreStoredInPartsAndComeBackWhole(t *testing.T) {
	for _, size := range []int{0, 1, mostUnsharded, mostUnsharded + 1, 3000} {
		nodes := map[string]tree{}
		for i := range size {
			nodes[fmt.Sprint("node-", i)] = map[string]tree{"index": float64(i)}
		}
		stored := sharded(nodes)
		if len(stored.(map[string]tree)) > mostUnsharded || !reflect.DeepEqual(unsharded(stored), tree(nodes)) {
			t.Errorf("%d keys were stored under %d, or did not come back", size, len(stored.(map[string]tree)))
		}
		inputs := map[string]tree{"nodes": stored}
		if path := storedPath(inputs, []string{"nodes", "node-0", "index"}); size > 0 && at(inputs, path...) != 0.0 {
			t.Errorf("with %d keys, nothing is at %v", size, path)
		}
	}
}
