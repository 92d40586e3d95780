package entities

// MachineNetwork is a machine's network configuration, in place of DHCP on its first interface.
type MachineNetwork struct {
	// Interfaces are the interfaces to set up. One must have dhcp or an IPv4 address, which the node then reports as its own.
	Interfaces []MachineInterface `json:"interfaces" min:"1" max:"256"`
	// Nameservers are the IP addresses of DNS servers.
	Nameservers []string `json:"nameservers,omitzero"`
}

// MachineInterface is a network card or, with bond or vlan, an interface built on others.
type MachineInterface struct {
	// Name is the name that the interface is given, such as eth0.
	Name string `json:"name"`
	// MAC picks the card with this hardware address. A card needs mac, driver or both.
	MAC string `json:"mac,omitzero"`
	// Driver picks a card by its Linux driver, such as virtio_net.
	Driver string `json:"driver,omitzero"`
	// Index picks among several cards that match, from 0.
	Index int `json:"index,omitzero" min:"0" max:"1023"`
	// Bond makes the interface an aggregate of others.
	Bond *MachineBond `json:"bond,omitzero"`
	// VLAN makes the interface an 802.1Q VLAN on another.
	VLAN *MachineVLAN `json:"vlan,omitzero"`
	// DHCP configures IPv4 with DHCP.
	DHCP bool `json:"dhcp,omitzero"`
	// IPv6Autoconfig configures IPv6 from router advertisements.
	IPv6Autoconfig bool `json:"ipv6Autoconfig,omitzero"`
	// Addresses are static addresses, such as 10.0.0.5/24.
	Addresses []string `json:"addresses,omitzero"`
	// Routes lead out through the interface.
	Routes []MachineRoute `json:"routes,omitzero"`
	// MTU is the largest packet, in bytes.
	MTU int `json:"mtu,omitzero" min:"1280" max:"65535"`
}

// MachineBond joins interfaces into one.
type MachineBond struct {
	// Members are the names of the interfaces to join.
	Members []string `json:"members" min:"1"`
	// Mode says how they share the work.
	Mode BondMode `json:"mode"`
}

// BondMode says how the members of a bond share its work.
type BondMode string

const (
	BondLACP         BondMode = "lacp"
	BondActiveBackup BondMode = "active-backup"
)

// Values lists the modes.
func (BondMode) Values() []BondMode { return []BondMode{BondLACP, BondActiveBackup} }

// MachineVLAN is a tagged network on another interface.
type MachineVLAN struct {
	// Parent is the name of the interface that carries the VLAN.
	Parent string `json:"parent"`
	// ID is the VLAN's tag.
	ID int `json:"id" min:"1" max:"4094"`
}

// MachineRoute is a static route.
type MachineRoute struct {
	// Destination is a network, such as 0.0.0.0/0, or one address.
	Destination string `json:"destination"`
	// Gateway is the address of the router, if the destination is not on the link itself.
	Gateway string `json:"gateway,omitzero"`
	// Metric ranks routes to one destination. The lowest wins.
	Metric int `json:"metric,omitzero" min:"0" max:"2147483647"`
}
