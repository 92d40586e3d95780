package contract

import (
	"testing"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

func TestMain(m *testing.M) { testenv.CheckLeaks(m) }
