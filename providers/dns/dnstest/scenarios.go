package dnstest

import (
	"fmt"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

var (
	us       = dns.Owner{Stack: "prod", Unit: "names", ID: "1f"}
	renamed  = dns.Owner{Stack: "prod", Unit: "dns", ID: "1f"}
	namesake = dns.Owner{Stack: "prod", Unit: "names", ID: "2e"}
	stranger = dns.Owner{Stack: "staging", Unit: "names", ID: "3d"}
	odd      = dns.Owner{Stack: strings.Repeat("long/", 60), Unit: "a \"b\" \\ id=1f; é\n&x", ID: "4c"}
)

type (
	scenario struct {
		title string
		steps []step
	}
	holds = map[string][]string
)

func one(name string, records ...string) []dns.Name { return []dns.Name{Name(name, records...)} }

func with(names []dns.Name, edit func(*dns.Name)) []dns.Name {
	edit(&names[0])
	return names
}

func served(records ...string) []string {
	out := make([]string, len(records))
	for i, r := range records {
		out[i] = "120 " + r
	}
	return out
}

func scenarios() []scenario {
	const a1, a2, a3, v6 = "A 192.0.2.1", "A 192.0.2.2", "A 192.0.2.3", "AAAA 2001:db8::1"
	const spf, mx = `TXT "v=spf1 -all"`, "MX 10 mail.example.net."
	const alias = "CNAME lb.example.net."
	published := func(n *dns.Name) { n.Published = true }
	seen := func(v entities.Visibility, pinned bool) func(*dns.Name) {
		return func(n *dns.Name) { n.Visibility, n.Pinned = v, pinned }
	}
	var many []dns.Name
	var manyNames []string
	for i := range 600 {
		many = append(many, Name(fmt.Sprintf("n%d.many", i), a1))
		manyNames = append(manyNames, many[i].Name)
	}
	crowd := append(Addresses("10.0.0.1", 1000), Addresses("fd00::1", 1000)...)

	return []scenario{
		{"D4 a name has many addresses", []step{
			{publish: one("d4", a1, a2, a3, v6, "AAAA 2001:db8::2"), says: "publish d4.sandbox.test: A 192.0.2.1, ", holds: holds{"d4": served(a1, a2, a3, v6, "AAAA 2001:db8::2")}},
			{publish: one("d4", a1, "A 192.0.2.9", a3, v6), says: "add A 192.0.2.9; remove A 192.0.2.2, AAAA 2001:db8::2", holds: holds{"d4": served(a1, "A 192.0.2.9", a3, v6)}},
			{publish: one("d4"), refused: "no records", holds: holds{"d4": served(a1, "A 192.0.2.9", a3, v6)}},
			{publish: one("d4", v6), says: "remove A", holds: holds{"d4": served(v6)}},
			{release: []string{"d4"}, says: "remove d4", holds: holds{"d4": nil}, unmarked: []string{"d4"}},
		}},
		{"D5 spelling is not change", []step{
			{publish: one("D5", "AAAA 2001:0DB8:0:0:0:0:0:1", a2, a1, a2, "MX 10 Mail.Example.NET."), says: "publish d5", holds: holds{"d5": served(a1, a2, v6, mx)}},
			{publish: one("d5", "MX 10 mail.example.net", a1, a2, v6)},
		}},
		{"D6 edits leave no gap", []step{
			{publish: one("d6", a1, v6), says: "publish"},
			{publish: with(one("d6", a1, v6), func(n *dns.Name) { n.TTL = 600 }), says: "change the TTL from 120 to 600", holds: holds{"d6": {"600 " + a1, "600 " + v6}}},
			{publish: one("d6", alias), says: "add CNAME", holds: holds{"d6": served(alias)}},
			{publish: one("d6", "CNAME absent.sandbox.test"), says: "remove CNAME lb", holds: holds{"d6": served("CNAME absent.sandbox.test.")}},
			{add: []string{"d6-target " + a3, "d6-target " + spf}, publish: one("d6", "CNAME d6-target.sandbox.test"), says: "add CNAME"},
			{publish: one("d6", a2), says: "add A", holds: holds{"d6": served(a2), "d6-target": {"300 " + a3, "300 " + spf}}},
		}},
		{"D2 hand-made records", []step{
			{add: []string{"d2 " + a1, "d2 " + spf, "d2 " + mx}, publish: one("d2", a1), refused: "already holds A 192.0.2.1", unmarked: []string{"d2"}},
			{publish: one("d2", v6), refused: "already holds A 192.0.2.1"},
			{release: []string{"d2"}, holds: holds{"d2": {"300 " + a1, "300 " + spf, "300 " + mx}}},
			{remove: []string{"d2 " + a1}, publish: one("d2", a2), says: "publish", holds: holds{"d2": {"120 " + a2, "300 " + spf, "300 " + mx}}},
			{publish: one("d2", a2, "TXT ours"), refused: `already holds TXT "v=spf1 -all"`},
			{publish: one("d2", alias), refused: "must stand alone", holds: holds{"d2": {"120 " + a2, "300 " + spf, "300 " + mx}}},
			{release: []string{"d2"}, says: "remove d2", holds: holds{"d2": {"300 " + spf, "300 " + mx}}, unmarked: []string{"d2"}},
			{add: []string{"d2-alias " + alias}, publish: one("d2-alias", a1), refused: "already holds CNAME", holds: holds{"d2-alias": {"300 " + alias}}},
		}},
		{"D2 other owners", []step{
			{as: stranger, publish: one("theirs", a1), says: "publish"},
			{publish: append(one("free", a1), one("theirs", a2)...), refused: `stack "staging"`, holds: holds{"theirs": served(a1), "free": nil}},
			{release: []string{"theirs"}, holds: holds{"theirs": served(a1)}},
			{as: namesake, publish: one("twin", a1), says: "publish"},
			{publish: one("twin", a1), refused: "another stack that is also called"},
			{add: []string{`_metrostate.newer TXT "v=metrostate2 id=1f"`}, publish: one("newer", a1), refused: "not an ownership mark", holds: holds{"newer": nil}},
		}},
		{"L7 a rename deletes nothing", []step{
			{publish: one("l7", a1), says: "publish"},
			{as: renamed, publish: one("l7", a1), refused: "renamedFrom: names"},
			{as: renamed, formerly: []dns.Owner{us}, publish: one("l7", a1), says: `take it over from unit "names"`},
			{release: []string{"l7"}, holds: holds{"l7": served(a1)}},
			{as: renamed, release: []string{"l7"}, says: "remove", holds: holds{"l7": nil}},
		}},
		{"L5 drift is repaired", []step{
			{publish: one("l5", a1, a2), says: "publish"},
			{remove: []string{"l5 " + a1}, add: []string{"l5 120 " + a3}, publish: one("l5", a1, a2), says: "add A 192.0.2.1; remove A 192.0.2.3", holds: holds{"l5": served(a1, a2)}},
			{remove: []string{"l5 " + a1, "l5 " + a2}, publish: one("l5", a1, a2), says: "add A", holds: holds{"l5": served(a1, a2)}},
			{lose: []string{"l5"}, publish: with(one("l5", a1, a2), published), says: "restore its ownership mark"},
			{lose: []string{"l5"}, add: []string{"l5 120 " + a3}, publish: with(one("l5", a1, a2), published), refused: "already holds"},
			{release: []string{"l5"}, holds: holds{"l5": served(a1, a2, a3)}},
		}},
		{"visibility moves only on purpose", []step{
			{publish: with(one("seen", "A 10.0.0.1"), seen(entities.External, false)), says: "publish"},
			{publish: with(one("seen", a1), seen(entities.Public, false)), refused: "filter", holds: holds{"seen": served("A 10.0.0.1")}},
			{publish: with(one("seen", a1), seen(entities.Public, true)), says: "move from external to public", holds: holds{"seen": served(a1)}},
			{publish: with(one("seen", a1), seen(entities.Public, false))},
		}},
		{"a CNAME beside a type that we do not manage", []step{
			{add: []string{`caa CAA 0 issue "ca.example.net"`}, publish: one("caa", a1), says: "publish"},
			{publish: one("caa", alias), refused: "must stand alone", holds: holds{"caa": served(a1)}},
		}},
		{"wildcards", []step{
			{add: []string{"*.wild " + a1, "*.wild " + spf, "made.wild " + a1}, publish: one("new.wild", a2), says: "publish", holds: holds{"new.wild": served(a2)}},
			{publish: append(one("other.wild", a1), one("made.wild", a1)...), refused: "made.wild.sandbox.test already holds"},
			{publish: one("*.deep.wild", a3), says: "publish", holds: holds{"x.deep.wild": served(a3)}},
			{release: []string{"new.wild", "*.deep.wild"}, says: "remove *.deep", holds: holds{"new.wild": {"300 " + a1, "300 " + spf}}},
			{publish: one("*.apps", alias), says: "publish", holds: holds{"x.apps": served(alias)}},
			{as: stranger, publish: append(one("apps", a1), one("x.apps", a2)...), says: "publish x.apps", holds: holds{"apps": served(a1), "x.apps": served(a2), "y.apps": served(alias)}},
		}},
		{"a wildcard alias whose target it covers", []step{
			{publish: one("*.loop", "CNAME lb.loop.sandbox.test"), says: "publish"},
			{publish: one("lb.loop", a1), says: "publish", holds: holds{"lb.loop": served(a1)}},
			{release: []string{"lb.loop"}, says: "remove"},
			{release: []string{"*.loop"}, says: "remove", holds: holds{"lb.loop": nil}},
		}},
		{"the zone's own name", []step{
			{publish: one("@", a1, "MX 0 ."), says: "publish sandbox.test", holds: holds{"@": served(a1, "MX 0 .")}},
			{release: []string{"@"}, says: "remove", holds: holds{"@": nil}},
		}},
		{"text stays text", []step{
			{as: odd, publish: one("_text", `TXT a "b" \c \065; é`, "TXT "+strings.Repeat("x", 254)+`\y`), says: "publish", holds: holds{
				"_text": served(`TXT "a \"b\" \\c \\065; \195\169"`, `TXT "`+strings.Repeat("x", 254)+`\\" "y"`),
			}},
			{publish: one("_text", "TXT x"), refused: "belongs to"},
			{as: odd, release: []string{"_text"}, says: "remove", holds: holds{"_text": nil}, unmarked: []string{"_text"}},
		}},
		{"a thousand nodes under one name", []step{
			{publish: one("crowd", crowd...), says: "and 1995 more", holds: holds{"crowd": served(crowd...)}},
			{publish: one("crowd", crowd[1:]...), says: "remove A 10.0.0.1\n"},
			{publish: one("crowd", Addresses("10.0.0.1", 10000)...), refused: "several names", holds: holds{"crowd": served(crowd[1:]...)}},
			{release: []string{"crowd"}, says: "remove", holds: holds{"crowd": nil}},
		}},
		{"many names", []step{
			{publish: many, says: "publish n599.many", holds: holds{"n0.many": served(a1), "n599.many": served(a1)}},
			{release: manyNames, says: "remove n599.many", holds: holds{"n0.many": nil, "n599.many": nil}},
		}},
	}
}
