package testenv

import (
	"testing"

	"go.uber.org/goleak"
)

// Pulumi's SDK imports glog, which starts this goroutine when it is loaded, and has no way to stop it.
var glogFlusher = goleak.IgnoreTopFunction("github.com/golang/glog.(*fileSink).flushDaemon")

// CheckLeaks is a TestMain that fails if a goroutine outlives the tests.
func CheckLeaks(m *testing.M) { goleak.VerifyTestMain(m, glogFlusher) }

// Leaks lists the goroutines that still run beside the caller.
func Leaks() error { return goleak.Find(glogFlusher) }
