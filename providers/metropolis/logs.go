package metropolis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/logpb"
)

// A LogQuery picks entries of a node's log.
type LogQuery struct {
	// Service keeps the entries of one service, such as root.role, and of those below it. Empty keeps all.
	Service string
	// Backlog is how many past entries to start with. A negative number means all.
	Backlog int
	// Follow goes on with new entries as they are written.
	Follow bool
}

// A LogEntry is one record of a node's log. Its texts are the node's own, and may hold control characters.
type LogEntry struct {
	Service string
	// Time, Severity (such as WARNING) and Location (in the source) are zero for a program's raw output.
	Time               time.Time
	Severity, Location string
	Lines              []string
}

// Logs passes a node's log to emit, a batch at a time, with the register ticket masked. With Follow it returns only
// with an error: that of ctx or emit, or the loss of the node.
func (c *Client) Logs(ctx context.Context, node entities.Node, query LogQuery, emit func([]LogEntry) error) error {
	ticket, err := c.RegisterTicket(ctx)
	if err != nil {
		return err
	}
	mask := newTicketMask(ticket)
	conn, err := c.DialNode(ctx, node)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()

	stream, err := apipb.NewNodeManagementClient(conn).Logs(ctx, query.request())
	for err == nil {
		var response *apipb.LogsResponse
		if response, err = stream.Recv(); err != nil {
			break
		}
		var entries []LogEntry
		for _, entry := range slices.Concat(response.GetBacklogEntries(), response.GetStreamEntries()) {
			entries = append(entries, mask.entry(logEntry(entry)))
		}
		if err := emit(entries); err != nil {
			return err
		}
	}
	switch ended := errors.Is(err, io.EOF); {
	case ctx.Err() != nil:
		return ctx.Err()
	case ended && query.Follow:
		return fmt.Errorf("node %s closed its log, and may be restarting", node.ID)
	case ended:
		return nil
	}
	return fmt.Errorf("reading the log of node %s: %w", node.ID, status.Error(status.Code(err), mask.text(status.Convert(err).Message())))
}

func (q LogQuery) request() *apipb.LogsRequest {
	request := &apipb.LogsRequest{
		Dn:          q.Service,
		Filters:     []*commonpb.LogFilter{{Filter: &commonpb.LogFilter_WithChildren_{WithChildren: &commonpb.LogFilter_WithChildren{}}}},
		BacklogMode: apipb.LogsRequest_BACKLOG_MODE_DISABLE,
		StreamMode:  apipb.LogsRequest_STREAM_MODE_DISABLE,
	}
	if q.Backlog < 0 {
		request.BacklogMode = apipb.LogsRequest_BACKLOG_MODE_ALL
	} else if q.Backlog > 0 {
		request.BacklogMode, request.BacklogCount = apipb.LogsRequest_BACKLOG_MODE_COUNT, int64(q.Backlog)
	}
	if q.Follow {
		request.StreamMode = apipb.LogsRequest_STREAM_MODE_UNBUFFERED
	}
	return request
}

func logEntry(entry *logpb.LogEntry) LogEntry {
	leveled := entry.GetLeveled()
	if leveled == nil {
		return LogEntry{Service: entry.GetDn(), Lines: []string{entry.GetRaw().GetData()}}
	}
	return LogEntry{
		Service:  entry.GetDn(),
		Time:     leveled.GetTimestamp().AsTime(),
		Severity: strings.TrimPrefix(leveled.GetSeverity().String(), "LEVELED_LOG_SEVERITY_"),
		Location: leveled.GetLocation(),
		Lines:    leveled.GetLines(),
	}
}
