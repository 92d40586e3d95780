package graph

// assignAliases gives each instance its former names. A name has one owner, or Pulumi would hand the same resources to two.
func (x *expansion) assignAliases() {
	owners := map[string]string{}
	for _, i := range x.instances {
		owners[i.name] = i.name
	}
	for _, i := range x.instances {
		s := site{x.report, i.name, []string{"renamedFrom"}}
		for _, former := range i.unit.RenamedFrom {
			switch owner, taken := owners[former.Text]; {
			case !taken:
				owners[former.Text], i.aliases = i.name, append(i.aliases, former.Text)
			case owner == former.Text:
				s.fail(former.Position, "%q is still the name of a unit", former.Text)
			case owner != i.name:
				s.fail(former.Position, "%q is also claimed by unit %q", former.Text, owner)
			}
		}
	}
}
