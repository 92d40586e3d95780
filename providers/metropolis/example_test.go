package metropolis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// List the machines that wait for approval, with metroctl's credentials.
func ExampleDial() {
	ctx := context.Background()
	credentials, err := metropolis.LoadCredentials("~/.config/metroctl")
	if err != nil {
		log.Fatal(err)
	}
	client, err := metropolis.Dial(ctx, metropolis.Config{Endpoints: []string{"192.0.2.1"}, Credentials: credentials})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	waiting, err := client.Nodes(ctx, "node.state == NODE_STATE_NEW")
	if err != nil {
		log.Fatal(err)
	}
	for _, node := range waiting {
		fmt.Println(node.ID, node.Labels)
	}
}

func ExampleParseAddress() {
	fmt.Println(metropolis.ParseAddress(" 2001:DB8::1 "))
	// Output: [2001:db8::1]:7835 <nil>
}
