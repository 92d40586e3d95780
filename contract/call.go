package contract

import (
	"context"
	"fmt"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// A Call is one request that the Pulumi engine has made of a library's plugin.
type Call struct {
	// URN is the resource concerned. It is empty in a lookup.
	URN    resource.URN
	plugin *server
	// secrets are the trees whose secrets no message may show.
	secrets []tree
}

// StackToken returns a random token that tells this stack from any other of the same name. It is saved in the state
// before any resource is created, so a run that was killed finds it again. It is empty in a new stack's preview.
func (c *Call) StackToken() string {
	c.plugin.mu.Lock()
	defer c.plugin.mu.Unlock()
	return c.plugin.stackToken
}

// StackIsNew is true if the plugin's provider is not in the state. If it is false, the stack has a saved state.
func (c *Call) StackIsNew() bool { return c.plugin.isNew.Load() }

// Progress shows a passing status line beside the resource.
func (c *Call) Progress(format string, args ...any) {
	_ = c.plugin.host.LogStatus(context.Background(), diag.Info, c.URN, redact(fmt.Sprintf(format, args...), c.secrets...))
}

// Warn shows a warning under the resource.
func (c *Call) Warn(format string, args ...any) { c.log(diag.Warning, fmt.Sprintf(format, args...)) }

// log drops a message that cannot be delivered: the engine is gone, and nobody is left to tell.
func (c *Call) log(severity diag.Severity, message string) {
	_ = c.plugin.host.Log(context.Background(), severity, c.URN, redact(message, c.secrets...))
}

// Witness reports whether this plugin process already knew of a resource's revision, and remembers it.
// If it did not, another process made that change, and reads that were shared before it are stale.
func (c *Call) Witness(revision string) (known bool) {
	_, known = c.plugin.revisions.LoadOrStore(revision, true)
	return known
}

// Shared returns the one value of type T that the plugin keeps under a key for the whole run, such as a connection.
// The first caller opens it; all get the same result, even if that is an error.
func Shared[T any](c *Call, key string, open func(ctx context.Context) (T, error)) (T, error) {
	type typedKey struct {
		_   [0]*T
		key string
	}
	once, _ := c.plugin.shared.LoadOrStore(typedKey{key: key}, sync.OnceValues(func() (T, error) { return open(c.plugin.running) }))
	return once.(func() (T, error))()
}
