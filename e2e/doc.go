// Package e2e holds the tests that go through the real Pulumi CLI.
package e2e
