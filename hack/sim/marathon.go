package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

const maxSavedApps = 1 << 30

func init() { commands["marathon"] = runMarathon }

func runMarathon(ctx context.Context, args []string) error {
	var opts marathonsim.Options
	flags := flag.NewFlagSet("marathon", flag.ContinueOnError)
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:8080", "loopback `address` to listen on; port 0 picks a free one")
	flags.StringVar(&opts.Version, "version", "1.11", "Marathon `release` to act as, from 1.1 to 1.11")
	flags.BoolVar(&opts.NoTraffic, "no-traffic", false, "give tasks no listeners")
	flags.IntVar(&opts.Agents, "agents", 3, "number of agents")
	flags.IntVar(&opts.MesosMasters, "mesos-masters", 0, "number of Mesos masters to run on free ports")
	flags.BoolVar(&opts.TaskKilling, "task-killing", false, "report TASK_KILLING for dying tasks")
	flags.StringVar(&opts.FrameworkID, "framework-id", "", "framework `id` to report (default random)")
	flags.StringVar(&opts.BasicAuth, "http-credentials", "", "`user:password` to demand")
	flags.StringVar(&opts.PathPrefix, "path-prefix", "", "`path` to serve the API under, such as /marathon")
	flags.DurationVar(&opts.Heartbeat, "heartbeat", 0, "period of the event stream's heartbeat (default 10s)")
	load := flags.String("load", "", "`file` with a saved /v2/apps reply to serve")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if opts.Listen == "" {
		return errors.New("--listen is empty")
	}

	cluster, err := marathonsim.Start(opts)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if *load != "" {
		saved, err := textfile.Read(*load, maxSavedApps)
		if err != nil {
			return err
		}
		if err := cluster.Load(saved); err != nil {
			return fmt.Errorf("%s: %w", *load, err)
		}
	}
	// The URL alone goes to standard output, for scripts.
	fmt.Println(cluster.URL())
	for _, url := range cluster.MesosURLs() {
		fmt.Fprintln(os.Stderr, "Mesos master at", url)
	}
	<-ctx.Done()
	return nil
}
