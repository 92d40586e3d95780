package editor_test

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		goleak.IgnoreTopFunction("github.com/golang/glog.(*fileSink).flushDaemon"),
		// The Automation API leaves this behind if Pulumi fails before it sends an event.
		goleak.IgnoreTopFunction("github.com/pulumi/pulumi/sdk/v3/go/auto.(*Stack).Preview.func1"),
	)
}
