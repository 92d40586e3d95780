package editor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// approval tells the page how to approve nodes, so that it need know no unit.
var approval = approvalUnit{Type: "metropolis.node-approval", Arg: "nodeIds", Input: "cluster"}

type approvalUnit struct {
	Type  string `json:"type"`
	Arg   string `json:"arg"`
	Input string `json:"input"`
}

type cluster struct {
	// Wire is the output by which a unit introduces the cluster. It is empty for the cluster of the environment.
	Wire string `json:"wire"`
	// Approvals are the units that approve its nodes.
	Approvals []string `json:"approvals"`
}

type fleetUnits struct {
	Clusters []cluster    `json:"clusters"`
	Approval approvalUnit `json:"approval"`
}

// fleets reads clusters, and never writes to one. It keeps the connection to the last.
type fleets struct {
	project *project

	mu     sync.Mutex
	key    string
	client *metropolis.Client
	// hidden has the secret config that went into the connection, which its errors might quote.
	hidden *strings.Replacer
}

func (fl *fleets) units(_ context.Context, d draft) (fleetUnits, error) {
	f, err := fl.project.readable(d)
	if err != nil {
		return fleetUnits{}, err
	}
	found := fleetUnits{[]cluster{}, approval}
	for _, u := range f.Units {
		if u.Spec == nil || clusterPort(u.Spec.Inputs) != "" || clusterPort(u.Spec.Outputs) == "" {
			continue
		}
		c := cluster{u.Name + "." + clusterPort(u.Spec.Outputs), []string{}}
		for _, other := range f.Units {
			if other.Type.Text == approval.Type && f.Route(u.Name, other.Name) != nil {
				c.Approvals = append(c.Approvals, other.Name)
			}
		}
		found.Clusters = append(found.Clusters, c)
	}
	if len(found.Clusters) == 0 && strings.TrimSpace(os.Getenv(metropolis.EnvEndpoints)) != "" {
		found.Clusters = append(found.Clusters, cluster{Approvals: []string{}})
	}
	return found, nil
}

type fleetRequest struct {
	draft
	deployedRequest
}

type fleetNode struct {
	ID      string             `json:"id"`
	State   entities.NodeState `json:"state"`
	Health  entities.Health    `json:"health"`
	Roles   []entities.Role    `json:"roles"`
	Address string             `json:"address"`
	Version string             `json:"version"`
	Labels  []string           `json:"labels"`
}

type fleet struct {
	Nodes  []fleetNode `json:"nodes"`
	Leader string      `json:"leader"`
	Quorum struct {
		Voters  int `json:"voters"`
		Healthy int `json:"healthy"`
		Needed  int `json:"needed"`
	} `json:"quorum"`
}

// fleetPatience is short, as the page asks again.
const fleetPatience = 10 * time.Second

func (fl *fleets) read(ctx context.Context, r fleetRequest) (fleet, error) {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	err := fl.connect(ctx, r)
	var found fleet
	if err == nil {
		found, err = observe(ctx, fl.client)
	}
	if err != nil {
		fl.disconnect() // The credentials may have been mended by the next time.
		return found, errors.New(fl.hidden.Replace(err.Error()))
	}
	return found, nil
}

func (fl *fleets) connect(ctx context.Context, r fleetRequest) error {
	key := fmt.Sprint(r, stamp(fl.project.settingsFiles(r.Stack)...))
	if key == fl.key {
		return nil
	}
	fl.disconnect()
	connection, secrets, err := fl.project.connection(ctx, r, graph.ParseWire(r.From))
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, masked)
	}
	if fl.hidden = strings.NewReplacer(pairs...); err != nil {
		return err
	}
	if fl.client, err = metropolis.Connect(ctx, connection, nil); err == nil {
		fl.key = key
	}
	return err
}

func (fl *fleets) disconnect() {
	if fl.client != nil {
		fl.client.Close()
	}
	fl.key, fl.client = "", nil
}

func (fl *fleets) close() {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	fl.disconnect()
}

func observe(ctx context.Context, client *metropolis.Client) (f fleet, err error) {
	nodes, err := client.Nodes(ctx, "")
	if err != nil {
		return f, err
	}
	leader, err := client.Leader(ctx)
	if err != nil {
		return f, err
	}
	members, err := client.ConsensusStatus(ctx)
	if err != nil {
		return f, err
	}
	voters := map[string]bool{}
	for _, member := range members {
		if member.Voter {
			voters[member.ID] = true
		}
	}
	f.Leader, f.Quorum.Voters, f.Quorum.Needed = leader.ID, len(voters), len(voters)/2+1
	f.Nodes = make([]fleetNode, len(nodes))
	for i, n := range nodes {
		if voters[n.ID] && n.Health == entities.Healthy {
			f.Quorum.Healthy++
		}
		labels := make([]string, 0, len(n.Labels))
		for key, value := range n.Labels {
			labels = append(labels, key+"="+value)
		}
		slices.Sort(labels)
		f.Nodes[i] = fleetNode{n.ID, n.State, n.Health, append([]entities.Role{}, n.Roles...), strings.Join(entities.Hosts(n.Endpoints), ", "), n.Version, labels}
	}
	// Those that wait come first, and then those that hold the cluster together.
	rank := func(n fleetNode) int {
		return slices.Index([]bool{n.State == entities.NodeNew, voters[n.ID], true}, true)
	}
	slices.SortStableFunc(f.Nodes, func(a, b fleetNode) int { return rank(a) - rank(b) })
	return f, nil
}
