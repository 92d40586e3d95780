// Dnslookup prints the A records that one server gives for names. It stands in for dig in the demo.
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/miekg/dns"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: dnslookup HOST:PORT NAME...")
		os.Exit(2)
	}
	for _, name := range os.Args[2:] {
		if err := lookUp(os.Args[1], name); err != nil {
			fmt.Fprintf(os.Stderr, "dnslookup: %s: %v\n", name, err)
			os.Exit(1)
		}
	}
}

func lookUp(server, name string) error {
	client := dns.Client{Net: "tcp", Timeout: 30 * time.Second}
	reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeA), server)
	if err != nil {
		return err
	}
	if len(reply.Answer) == 0 {
		return fmt.Errorf("no address (%s)", dns.RcodeToString[reply.Rcode])
	}
	for _, record := range reply.Answer {
		fmt.Println(record)
	}
	return nil
}
