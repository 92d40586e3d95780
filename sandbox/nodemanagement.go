package sandbox

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
)

// nodeManagement is the service of every running node.
type nodeManagement struct {
	apipb.UnimplementedNodeManagementServer
	s *Sandbox
}

// onMachine changes the machine that was called, unless it has gone down since.
func (s *Sandbox) onMachine(ctx context.Context, f func(*machine) error) error {
	v := visitOf(ctx)
	return s.try(func() error {
		if v.machine.life != v.life {
			return errLinkLost
		}
		defer s.audit(v.Call)()
		return f(v.machine)
	})
}

func (n nodeManagement) UpdateNode(ctx context.Context, request *apipb.UpdateNodeRequest) (*apipb.UpdateNodeResponse, error) {
	s, v := n.s, visitOf(ctx)
	pulled := false
	if err := s.onMachine(ctx, func(m *machine) error {
		// A node that is about to restart does not let go of its update lock.
		if m.installing || m.Staged && m.GoingDownTo != "" {
			return status.Error(codes.Aborted, "another update is running")
		}
		if request.ActivationMode == apipb.ActivationMode_ACTIVATION_MODE_INVALID {
			return status.Error(codes.InvalidArgument, "activation_mode must be set")
		}
		m.installing = true
		s.after(s.timing.Staging, func() { pulled = true })
		return nil
	}); err != nil {
		return nil, err
	}
	interrupted := s.await(ctx, func() bool { return pulled || v.machine.life != v.life })
	return &apipb.UpdateNodeResponse{}, s.onMachine(ctx, func(m *machine) error {
		if m.installing = false; interrupted != nil {
			return interrupted
		}
		if err := s.install(m, request.OsImage); err != nil {
			return err
		}
		if request.ActivationMode != apipb.ActivationMode_ACTIVATION_MODE_NONE {
			s.acceptShutdown(m, booting)
		}
		return nil
	})
}

func (s *Sandbox) install(m *machine, reference *apipb.OSImageRef) error {
	image, found := s.Images[reference.GetDigest()]
	if _, err := parseVersion(reference.GetTag()); !found && err == nil && reference.GetHost() == TrialRegistry {
		image, found = Image{Version: reference.GetTag()}, true
	}
	behaviour := cmp.Or(m.Updates, image.Behaviour)
	switch {
	case reference.GetScheme() != "http" && reference.GetScheme() != "https", reference.GetHost() == "", reference.GetRepository() == "":
		return status.Error(codes.Unavailable, "installing the update: the image needs a scheme, a host and a repository")
	case !found:
		return status.Errorf(codes.Unavailable, "installing the update: no image has the digest %q", reference.GetDigest())
	case behaviour == FailsToInstall:
		return status.Error(codes.Unavailable, "installing the update: the image could not be written")
	}
	m.Slots[1-m.Slot], m.Staged = slot{image.Version, behaviour}, true
	s.logf(m, "root.update", "Staged %s for the next boot", image.Version)
	return nil
}

func (n nodeManagement) Reboot(ctx context.Context, request *apipb.RebootRequest) (*apipb.RebootResponse, error) {
	to := booting
	switch request.Type {
	case apipb.RebootRequest_TYPE_FIRMWARE, apipb.RebootRequest_TYPE_KEXEC:
	case apipb.RebootRequest_TYPE_POWER_OFF:
		to = off
	default:
		return nil, status.Error(codes.Unimplemented, "unknown type of reboot")
	}
	return &apipb.RebootResponse{}, n.s.onMachine(ctx, func(m *machine) error {
		switch next := request.NextBoot; {
		case next == apipb.RebootRequest_NEXT_BOOT_START_NORMAL:
		case next == apipb.RebootRequest_NEXT_BOOT_START_ROLLBACK && m.Slots[1-m.Slot].Version == "":
			return status.Error(codes.Unavailable, "the other slot is empty")
		case next == apipb.RebootRequest_NEXT_BOOT_START_ROLLBACK:
			m.Staged = true
		case next == apipb.RebootRequest_NEXT_BOOT_START_FIRMWARE_UI && request.Type == apipb.RebootRequest_TYPE_KEXEC:
			return status.Error(codes.InvalidArgument, "kexec does not pass through the firmware")
		default:
			return status.Error(codes.Unimplemented, "this machine cannot boot that way")
		}
		n.s.acceptShutdown(m, to)
		return nil
	})
}

// acceptShutdown lets a machine answer first, and go down a moment later.
func (s *Sandbox) acceptShutdown(m *machine, to stage) {
	if m.Staged && m.Slots[1-m.Slot].Behaviour == NeverRestarts {
		return
	}
	m.GoingDownTo, m.takenDown = to, true
	s.afterInLife(m, s.timing.Shutdown, func() { s.goDown(m, to) })
}
