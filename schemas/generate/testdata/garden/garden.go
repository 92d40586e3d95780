// Package garden is a third party's library, with one of each kind of setting.
package garden

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// A Plant is something that grows.
type Plant struct {
	// Name is the plant's <name> | nickname.
	Name string `json:"name"`
	// Genome is the plant's genome.
	Genome string `json:"genome,omitzero" secret:"true"`
}

func (Plant) EntityMeta() entities.Meta { return entities.Meta{ID: "garden.plant", Color: "#00aa00"} }

type Soil string

func (Soil) Values() []Soil { return []Soil{"clay", "sand"} }

type Fence struct {
	Height float64 `json:"height" min:"1"` // Height is in metres.
}

type BedArgs struct {
	// Seeds lists the seeds to sow, in RowCount rows.
	Seeds pulumix.Input[[]string] `unit:"seeds" min:"1" max:"2"`
	// RowCount is the number of rows.
	RowCount pulumix.Input[int] `unit:"rowCount" default:"2" min:"1" max:"9"`
	// Soil is clay or sand.
	Soil pulumix.Input[Soil] `unit:"soil" default:"clay"`
	// Covered says whether the bed has a roof.
	Covered pulumix.Input[bool] `unit:"covered,optional"`
	// Signs are the signs to put up.
	Signs pulumix.Input[map[string]string] `unit:"signs,optional"`
	// Fence is the fence around the bed.
	Fence pulumix.Input[Fence] `unit:"fence,optional"`
	// GateCode opens the gate.
	GateCode pulumix.Input[string] `unit:"gateCode,optional" secret:"true"`
	// Pump is the address of the pump.
	Pump contract.Wire[entities.L3Endpoint] `unit:"pump,optional"`
	// Neighbours are the plants next door.
	Neighbours contract.Wire[[]Plant] `unit:"neighbours,optional"`
}

// Bed grows plants.
type Bed struct {
	pulumi.ResourceState
	Harvest
}

type Harvest struct {
	// Plants are the plants that came up.
	Plants contract.Wire[[]Plant] `unit:"plants"`
}

type WeedArgs struct {
	Depth pulumix.Input[int] `unit:"depth"`
}

type Weed struct {
	pulumi.ResourceState
	Plant contract.Wire[Plant] `unit:"plant"`
}

// Impostor claims the id of a [Plant].
type Impostor struct{}

func (Impostor) EntityMeta() entities.Meta { return Plant{}.EntityMeta() }

var (
	family = contract.Family{Package: "garden", Category: "Garden"}

	BedUnit  = contract.Define(family, contract.Definition[BedArgs, Bed]{ID: "garden.bed", Title: "Bed", Icon: "mdi:flower"})
	WeedUnit = contract.Define(family, contract.Definition[WeedArgs, Weed]{ID: "garden.weed", Title: "Weed"})
)
