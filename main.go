// Command pacer keeps load balancers in step with Marathon.
package main

import (
	"os"

	"github.com/pacer-lb/pacer/internal/cli"
	"github.com/pacer-lb/pacer/internal/store/embedded"
)

func main() {
	os.Exit(cli.Main(embedded.Start))
}
