// Command demo shows pacer at work between a simulated Marathon and a simulated BIG-IP.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	once := flag.Bool("once", false, "exit after the tour")
	var metrics netip.AddrPort
	flag.TextVar(&metrics, "metrics", metrics, "loopback `IP:PORT` for pacer's metrics; by default a free one")
	flag.Parse()
	if flag.NArg() > 0 {
		answer, err := order(flag.Args())
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(answer)
		return
	}
	if err := run(*once, metrics); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(once bool, metrics netip.AddrPort) (err error) {
	if metrics.IsValid() && !metrics.Addr().IsLoopback() {
		return fmt.Errorf("-metrics: %s is not a loopback address", metrics)
	}
	// A closed terminal or pipe must clean up as Ctrl-C does.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	d, err := newDemo(newScreen(os.Stdout, !once))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if metrics.IsValid() {
		d.Pacer.Metrics = metrics
	}

	if err = d.tour(ctx); err == nil && !once {
		err = d.follow(ctx)
	}
	switch {
	case ctx.Err() != nil && once:
		return errors.New("it was interrupted")
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("%w\n\npacer's log:\n%s", err, d.Pacer.Output())
	case ctx.Err() == nil:
		if err := d.Pacer.Stop(); err != nil {
			return err
		}
		fmt.Println("\nEvery step worked. Run `make demo` to keep it running and try it yourself.")
	default:
		fmt.Println("\nStopped. Nothing is left behind.")
	}
	return nil
}
