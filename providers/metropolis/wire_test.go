package metropolis_test

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

type recordedMessage struct {
	Hex  string
	JSON json.RawMessage
}

type recordedCase struct {
	Name, Method string
	Request      recordedMessage
	Responses    []recordedMessage
}

func recordedCases() []recordedCase {
	var file struct{ Cases []recordedCase }
	if err := json.Unmarshal(must(os.ReadFile("../../testdata/metropolis-wire.json")), &file); err != nil {
		panic(err)
	}
	return file.Cases
}

func TestRecordedMessagesDecodeToTheirJSON(t *testing.T) {
	cases := recordedCases()
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			name := protoreflect.FullName(strings.ReplaceAll(c.Method[1:], "/", "."))
			method := must(protoregistry.GlobalFiles.FindDescriptorByName(name)).(protoreflect.MethodDescriptor)
			checkRecorded(t, method.Input(), c.Request)
			for _, response := range c.Responses {
				checkRecorded(t, method.Output(), response)
			}
		})
	}
}

func checkRecorded(t *testing.T, descriptor protoreflect.MessageDescriptor, recorded recordedMessage) {
	kind := must(protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName()))
	fromWire, fromJSON := kind.New().Interface(), kind.New().Interface()
	check(t, proto.Unmarshal(must(hex.DecodeString(recorded.Hex)), fromWire))
	var got, want any
	check(t, json.Unmarshal(must(protojson.Marshal(fromWire)), &got))
	check(t, json.Unmarshal(recorded.JSON, &want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-recorded +decoded):\n%s", descriptor.Name(), diff)
	}
	check(t, protojson.Unmarshal(recorded.JSON, fromJSON))
	if !proto.Equal(fromWire, fromJSON) {
		t.Errorf("%s has fields on the wire that our message lacks", descriptor.Name())
	}
}
