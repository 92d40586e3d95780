package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/logpb"
)

const (
	maxLogFilters     = 10
	entriesPerMessage = 2000
	rawOutput         = logpb.LeveledLogSeverity_LEVELED_LOG_SEVERITY_INVALID
)

type logLine struct {
	dn, text string
	severity logpb.LeveledLogSeverity
	time     time.Time
}

func (s *Sandbox) logf(m *machine, dn, format string, args ...any) {
	m.log = append(m.log, logLine{dn, fmt.Sprintf(format, args...), logpb.LeveledLogSeverity_LEVELED_LOG_SEVERITY_INFO, s.now()})
}

// Log adds an entry to a node's log under a dotted name, such as "root.role". With no severity, it is raw output.
func (s *Sandbox) Log(id, dn string, severity logpb.LeveledLogSeverity, text string) error {
	return s.withMachine(id, func(m *machine) error {
		m.log = append(m.log, logLine{dn, text, severity, s.now()})
		return nil
	})
}

func (l logLine) message() *logpb.LogEntry {
	if l.severity == rawOutput {
		return &logpb.LogEntry{Dn: l.dn, Kind: &logpb.LogEntry_Raw_{Raw: &logpb.LogEntry_Raw{Data: l.text, OriginalLength: int64(len(l.text))}}}
	}
	return &logpb.LogEntry{Dn: l.dn, Kind: &logpb.LogEntry_Leveled_{Leveled: &logpb.LogEntry_Leveled{
		Lines: strings.Split(l.text, "\n"), Timestamp: timestamppb.New(l.time), Severity: l.severity, Location: "sandbox.go:1",
	}}}
}

type logQuery struct {
	dn                     string
	children, raw, leveled bool
	minimum                logpb.LeveledLogSeverity
}

func readLogQuery(request *apipb.LogsRequest) (logQuery, error) {
	q, problem := logQuery{dn: request.Dn}, ""
	for _, filter := range request.Filters {
		q.children = q.children || filter.GetWithChildren() != nil
		q.raw = q.raw || filter.GetOnlyRaw() != nil
		q.leveled = q.leveled || filter.GetOnlyLeveled() != nil
		if f, ok := filter.Filter.(*commonpb.LogFilter_LeveledWithMinimumSeverity_); ok {
			q.minimum = f.LeveledWithMinimumSeverity.GetMinimum()
			if q.minimum == rawOutput || logpb.LeveledLogSeverity_name[int32(q.minimum)] == "" {
				problem = "invalid severity"
			}
		}
	}
	switch mode := request.BacklogMode; {
	case len(request.Filters) > maxLogFilters:
		problem = "too many filters"
	case q.dn != "" && slices.Contains(strings.Split(q.dn, "."), ""):
		problem = "dn has an empty part"
	case mode == apipb.LogsRequest_BACKLOG_MODE_INVALID || apipb.LogsRequest_BacklogMode_name[int32(mode)] == "":
		problem = "backlog_mode must be set"
	case mode == apipb.LogsRequest_BACKLOG_MODE_COUNT && request.BacklogCount < 1:
		problem = "backlog_count must be at least 1"
	case q.raw && q.leveled:
		problem = "only_raw and only_leveled exclude each other"
	}
	if problem != "" {
		return q, status.Error(codes.InvalidArgument, problem)
	}
	return q, nil
}

func (q logQuery) entries(lines []logLine) (entries []*logpb.LogEntry) {
	for _, line := range lines {
		named := line.dn == q.dn || q.children && (q.dn == "" || strings.HasPrefix(line.dn, q.dn+"."))
		raw := line.severity == rawOutput
		if named && (raw && !q.leveled || !raw && !q.raw && line.severity >= q.minimum) {
			entries = append(entries, line.message())
		}
	}
	return entries
}

func (n nodeManagement) Logs(request *apipb.LogsRequest, stream grpc.ServerStreamingServer[apipb.LogsResponse]) error {
	s, ctx := n.s, stream.Context()
	query, err := readLogQuery(request)
	if err != nil {
		return err
	}
	v := visitOf(ctx)
	lines := locked(s, func() []logLine { return v.machine.log })
	backlog := query.entries(lines)
	switch request.BacklogMode {
	case apipb.LogsRequest_BACKLOG_MODE_DISABLE:
		backlog = nil
	case apipb.LogsRequest_BACKLOG_MODE_COUNT:
		backlog = backlog[max(0, int64(len(backlog))-request.BacklogCount):]
	}
	for entries := range slices.Chunk(backlog, entriesPerMessage) {
		if err := stream.Send(&apipb.LogsResponse{BacklogEntries: entries}); err != nil {
			return err
		}
	}
	for request.StreamMode == apipb.LogsRequest_STREAM_MODE_UNBUFFERED {
		seen, lost := len(lines), false
		if err := s.await(ctx, func() bool {
			lines, lost = v.machine.log, s.isStale(v.link)
			return lost || len(lines) > seen
		}); err != nil {
			return err
		}
		if lost {
			return errLinkLost
		}
		for entries := range slices.Chunk(query.entries(lines[seen:]), 1) {
			if err := stream.Send(&apipb.LogsResponse{StreamEntries: entries}); err != nil {
				return err
			}
		}
	}
	return nil
}
