package sandbox

import (
	"regexp"
)

// A kubeNode is what Kubernetes should know about a node, if it knows the node at all.
type kubeNode struct {
	name, address, version string
	bootID                 string
	labels                 map[string]string
	worker, ready          bool
}

func (s *Sandbox) kubeNodes() []kubeNode { return s.kubeNodesNamed("") }

// kubeNodesNamed returns the node of a name, or all for no name.
func (s *Sandbox) kubeNodesNamed(name string) (nodes []kubeNode) {
	if s.Cluster == nil {
		return nil
	}
	var synchronized []*regexp.Regexp
	for _, rule := range s.Cluster.SyncLabels {
		if pattern, err := regexp.Compile(rule); err == nil {
			synchronized = append(synchronized, pattern)
		}
	}
	var records []*record
	if name == "" {
		records = s.records()
	} else if r := s.record(name); r != nil {
		records = append(records, r)
	}
	for _, r := range records {
		m := s.byID[r.ID]
		if r.Status == nil {
			continue
		}
		node := kubeNode{name: r.ID, address: r.Status.Address, version: r.Status.Version, bootID: r.Status.BootID, worker: m != nil && m.Services.KubernetesWorker}
		node.ready, node.labels = node.worker && m.online() && !m.kubernetesIsBroken(), map[string]string{"kubernetes.io/hostname": r.ID}
		for role, held := range map[string]bool{
			"ConsensusMember": r.Roles.ConsensusMember, "KubernetesController": r.Roles.KubernetesController, "KubernetesWorker": r.Roles.KubernetesWorker,
		} {
			if held {
				node.labels["node-role.kubernetes.io/"+role] = ""
			}
		}
		for key, value := range r.Labels {
			for _, pattern := range synchronized {
				if pattern.MatchString(key) {
					node.labels[key] = value
				}
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (n kubeNode) status() object {
	ready, addresses := "Unknown", []object{{"type": "Hostname", "address": n.name}}
	if n.ready {
		ready = "True"
	}
	if n.address != "" {
		addresses = append(addresses, object{"type": "InternalIP", "address": n.address})
	}
	return object{
		"conditions": []object{{"type": "Ready", "status": ready}},
		"addresses":  addresses,
		"nodeInfo":   object{"osImage": "Metropolis " + n.version, "kubeletVersion": responderVersion, "bootID": n.bootID},
	}
}
