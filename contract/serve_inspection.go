package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"google.golang.org/protobuf/types/known/structpb"
)

// Started with inspectFlag, a plugin needs no engine. It prints its manifest, and then the problems of each
// checkRequest that it reads, all as JSON. It ends with its input, so it cannot outlive the program that started it.
const inspectFlag = "--metrostate-inspect"

// protocol changes when a library built with an earlier contract can no longer serve a graph.
const protocol = 1

type manifest struct {
	Protocol     int          `json:"protocol"`
	Name         string       `json:"name"`
	Version      string       `json:"version"`
	Units        []*Spec      `json:"units"`
	Entities     []EntityType `json:"entities"`
	Descriptions string       `json:"descriptions"`
	// Fault is what [Library.Verify] found.
	Fault string `json:"fault"`
}

type checkRequest struct {
	Unit string `json:"unit"`
	// Settings are in Pulumi's encoding, which keeps what is unknown or secret.
	Settings  *structpb.Struct `json:"settings"`
	Connected []string         `json:"connected"`
}

func serveInspection(library *Library) error {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // What a Check prints is no reply.
	m := manifest{protocol, library.Name, library.Version, nil, library.Entities, library.Descriptions, ""}
	if err := library.Verify(); err != nil {
		m.Fault = err.Error()
	}
	for _, unit := range library.Units {
		m.Units = append(m.Units, unit.Spec())
	}
	if err := replies.Encode(m); err != nil {
		return err
	}
	for {
		var req checkRequest
		if err := requests.Decode(&req); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		unit, ok := library.Unit(req.Unit)
		if !ok {
			return fmt.Errorf("there is no unit %s", req.Unit)
		}
		settings, err := fromRPC(req.Settings)
		if err != nil {
			return err
		}
		if err := replies.Encode(unit.Check(toProperty(settings).AsMap(), req.Connected)); err != nil {
			return err
		}
	}
}
