package metropolis

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/netpb"
)

var interfaceName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$`)

// CheckNetwork reports what would leave a machine without its network, and so unable to say what is wrong.
func CheckNetwork(network entities.MachineNetwork) error {
	_, err := networkMessage(network)
	return err
}

// networkMessage returns nil for the zero configuration, which stands for DHCP.
func networkMessage(network entities.MachineNetwork) (*netpb.Net, error) {
	if len(network.Interfaces)+len(network.Nameservers) == 0 {
		return nil, nil
	}
	message, reachable := &netpb.Net{}, false
	for _, declared := range network.Interfaces {
		link, err := interfaceMessage(declared)
		if err != nil {
			return nil, fmt.Errorf("interface %q: %w", declared.Name, err)
		}
		message.Interface = append(message.Interface, link)
		reachable = reachable || declared.DHCP || slices.ContainsFunc(link.Address, func(a string) bool { return !strings.Contains(a, ":") })
	}
	if err := checkLayering(message.Interface); err != nil {
		return nil, err
	}
	if !reachable {
		return nil, errors.New("no interface has dhcp or an IPv4 address, so the node would report no address")
	}
	for _, text := range network.Nameservers {
		address, err := parseIP(text)
		if err != nil {
			return nil, fmt.Errorf("nameserver %w", err)
		}
		message.Nameserver = append(message.Nameserver, &netpb.Nameserver{Ip: address.String()})
	}
	return message, nil
}

func interfaceMessage(declared entities.MachineInterface) (*netpb.Interface, error) {
	link := &netpb.Interface{Name: strings.TrimSpace(declared.Name), Mtu: int32(declared.MTU)}
	if !interfaceName.MatchString(link.Name) {
		return nil, errors.New("the name must be 1 to 15 letters, digits, '_', '-' and '.'")
	}
	if err := setInterfaceType(link, declared); err != nil {
		return nil, err
	}
	if declared.DHCP {
		link.Ipv4Autoconfig = &netpb.IPv4Autoconfig{}
	}
	if declared.IPv6Autoconfig {
		link.Ipv6Autoconfig = &netpb.IPv6Autoconfig{}
	}
	for _, text := range declared.Addresses {
		address, err := parsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("address %w", err)
		}
		if slices.Contains(link.Address, address.String()) {
			return nil, fmt.Errorf("the address %s is listed twice", address)
		}
		link.Address = append(link.Address, address.String())
	}
	for _, declared := range declared.Routes {
		route, err := routeMessage(declared)
		if err != nil {
			return nil, fmt.Errorf("route: %w", err)
		}
		link.Route = append(link.Route, route)
	}
	return link, nil
}

func setInterfaceType(link *netpb.Interface, declared entities.MachineInterface) error {
	card := &netpb.Device{HardwareAddress: strings.TrimSpace(declared.MAC), Driver: strings.TrimSpace(declared.Driver), Index: int32(declared.Index)}
	// With no condition, the first match would be the loopback device.
	isCard := card.HardwareAddress != "" || card.Driver != ""
	switch bond, vlan := declared.Bond, declared.VLAN; {
	case isCard && bond == nil && vlan == nil:
		if card.HardwareAddress != "" {
			mac, err := net.ParseMAC(card.HardwareAddress)
			if err != nil {
				return fmt.Errorf("mac %q must be a hardware address, such as 52:54:00:12:34:56", declared.MAC)
			}
			card.HardwareAddress = mac.String()
		}
		link.Type = &netpb.Interface_Device{Device: card}
	case isCard || card.Index != 0 || (bond == nil) == (vlan == nil):
		return errors.New("must be exactly one of a card (mac, driver or both, and perhaps index), a bond and a vlan")
	case vlan != nil:
		link.Type = &netpb.Interface_Vlan{Vlan: &netpb.VLAN{Parent: strings.TrimSpace(vlan.Parent), Id: int32(vlan.ID)}}
	default:
		message := &netpb.Bond{Mode: &netpb.Bond_ActiveBackup_{ActiveBackup: &netpb.Bond_ActiveBackup{}}}
		if bond.Mode == entities.BondLACP {
			message.Mode = &netpb.Bond_Lacp{Lacp: &netpb.Bond_LACP{}}
		}
		for _, member := range bond.Members {
			message.MemberInterface = append(message.MemberInterface, strings.TrimSpace(member))
		}
		link.Type = &netpb.Interface_Bond{Bond: message}
	}
	return nil
}

// checkLayering allows bonds of cards, and VLANs on cards and bonds, which rules out a loop.
func checkLayering(links []*netpb.Interface) error {
	byName, bonded := map[string]*netpb.Interface{}, map[string]bool{}
	for _, link := range links {
		if byName[link.Name] != nil {
			return fmt.Errorf("two interfaces are named %q", link.Name)
		}
		byName[link.Name] = link
	}
	for _, link := range links {
		for _, member := range link.GetBond().GetMemberInterface() {
			if byName[member].GetDevice() == nil || bonded[member] {
				return fmt.Errorf("interface %q: the member %q must be a card among the interfaces, and be bonded only once", link.Name, member)
			}
			bonded[member] = true
		}
		if vlan := link.GetVlan(); vlan != nil && (byName[vlan.Parent] == nil || byName[vlan.Parent].GetVlan() != nil) {
			return fmt.Errorf("interface %q: the parent %q must be a card or a bond among the interfaces", link.Name, vlan.Parent)
		}
	}
	return nil
}

func routeMessage(declared entities.MachineRoute) (*netpb.Interface_Route, error) {
	destination, err := parsePrefix(declared.Destination)
	if err != nil {
		return nil, fmt.Errorf("destination %w", err)
	}
	if destination != destination.Masked() {
		return nil, fmt.Errorf("the destination %s is not the start of its network, %s", destination, destination.Masked())
	}
	route := &netpb.Interface_Route{Destination: destination.String(), Metric: int32(declared.Metric)}
	if strings.TrimSpace(declared.Gateway) != "" {
		gateway, err := parseIP(declared.Gateway)
		if err != nil {
			return nil, fmt.Errorf("gateway %w", err)
		}
		if gateway.Is4() != destination.Addr().Is4() {
			return nil, fmt.Errorf("the gateway %s and the destination %s must both be IPv4 or both IPv6", gateway, destination)
		}
		route.GatewayIp = gateway.String()
	}
	return route, nil
}

func parseIP(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil || address.Zone() != "" {
		return address, fmt.Errorf("%q must be an IP address", text)
	}
	return address.Unmap(), nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	if address, err := parseIP(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil {
		return prefix, fmt.Errorf("%q must be an IP address, with or without a prefix length such as /24", text)
	}
	return prefix, nil
}
