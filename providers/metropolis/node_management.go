package metropolis

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
)

// callNode makes one attempt, on a connection to that node and no other.
func (c *Client) callNode(ctx context.Context, node entities.Node, port allocs.Port, call func(grpc.ClientConnInterface) error) error {
	switch {
	case c.channels != nil && port == allocs.PortNodeManagement:
		return call(c.channels.NodeConn(node.ID))
	case c.channels != nil:
		return call(c.channels.MemberConn(node.ID))
	}
	conn, err := c.dialNode(ctx, node, port)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return call(conn)
}

// Ping proves that a node is running now, which its health does not. A consensus member must also be taking part:
// its curator has to name a leader.
func (c *Client) Ping(ctx context.Context, node entities.Node) error {
	if node.HasRole(entities.ConsensusMember) {
		return c.callNode(ctx, node, allocs.PortCuratorService, func(conn grpc.ClientConnInterface) error {
			_, err := askForLeader(ctx, conn)
			return err
		})
	}
	return c.callNode(ctx, node, allocs.PortNodeManagement, func(conn grpc.ClientConnInterface) error {
		stream, err := apipb.NewNodeManagementClient(conn).Logs(ctx, &apipb.LogsRequest{
			BacklogMode: apipb.LogsRequest_BACKLOG_MODE_DISABLE, StreamMode: apipb.LogsRequest_STREAM_MODE_DISABLE,
		})
		if err == nil {
			_, err = stream.Recv()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}

// Stage makes one attempt to install an image, which the node boots at its next restart, whatever the cause.
// That cannot be withdrawn. Every failure to install is Unavailable, and Aborted means that another is under way.
func (c *Client) Stage(ctx context.Context, node entities.Node, image Image) error {
	return c.callNode(ctx, node, allocs.PortNodeManagement, func(conn grpc.ClientConnInterface) error {
		_, err := apipb.NewNodeManagementClient(conn).UpdateNode(ctx, &apipb.UpdateNodeRequest{
			ActivationMode: apipb.ActivationMode_ACTIVATION_MODE_NONE,
			OsImage:        &apipb.OSImageRef{Scheme: image.Scheme, Host: image.Host, Repository: image.Repository, Tag: image.Tag, Digest: image.Digest},
		})
		return err
	})
}

// An Activation is the way in which a node restarts into a new image.
type Activation string

const (
	// ActivateByReboot goes through the firmware.
	ActivateByReboot Activation = "reboot"
	// ActivateByKexec starts the new kernel directly.
	ActivateByKexec Activation = "kexec"
)

// Values lists the activations.
func (Activation) Values() []Activation { return []Activation{ActivateByReboot, ActivateByKexec} }

// Restart makes one attempt to restart a node, which goes down two seconds later. After an error it may do so
// all the same. Nothing here guards the quorum.
func (c *Client) Restart(ctx context.Context, node entities.Node, how Activation) error {
	request := &apipb.RebootRequest{Type: apipb.RebootRequest_TYPE_FIRMWARE}
	if how == ActivateByKexec {
		request.Type = apipb.RebootRequest_TYPE_KEXEC
	}
	return c.callNode(ctx, node, allocs.PortNodeManagement, func(conn grpc.ClientConnInterface) error {
		_, err := apipb.NewNodeManagementClient(conn).Reboot(ctx, request)
		return err
	})
}
