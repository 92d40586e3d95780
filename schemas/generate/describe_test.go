package generate

import "testing"

func TestDescribe(t *testing.T) {
	for _, c := range []struct{ name, comment, want string }{
		{"FQDN", "FQDN is the name\nto publish.\n", "The name to publish."},
		{"Roles", "Roles are the roles held.", "The roles held."},
		{"Plant", "A Plant is something that grows.", "Something that grows."},
		{"State", "State says how far it got.", "How far it got."},
		{"Endpoints", "Endpoints holds the address.", "The address."},
		{"Pin", "Pin, when set, is the only CA.", "When set, the only CA."},
		{"Pin", "Pin, when set, stands in for it.", "When set, stands in for it."},
		{"Bed", "Bed grows plants, is cheap.\n\nSee [Plant].", "Grows plants, is cheap.\n\nSee Plant."},
		{"Type", "Type is k8s.service.", "k8s.service."},
		{"ID", "ID is metropolis- and a key.", "metropolis- and a key."},
		{"Source", "Source is host to mount it.", "host to mount it."},
		{"Labels", "Labels add to NodeIDs. Labels are untrusted.", "Add to nodeIds. Labels are untrusted."},
		{"IPv4", "IPv4 says whether it carries IPv4.", "Whether it carries IPv4."},
		{"Name", "Names differ.", "Names differ."},
		{"Name", "Name.", ""},
		{"Name", "", ""},
	} {
		names := map[string]string{"NodeIDs": "nodeIds", "Labels": "labels", "IPv4": "ipv4"}
		if got := describe(c.comment, c.name, []string{"host"}, names); got != c.want {
			t.Errorf("%q became %q, want %q", c.comment, got, c.want)
		}
	}
}
