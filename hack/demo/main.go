// Command demo shows pacer at work between a simulated Marathon and a simulated BIG-IP.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/pacer-lb/pacer/hack/harness"
)

func main() {
	once := flag.Bool("once", false, "exit after the tour")
	flag.Parse()
	if err := run(*once); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(once bool) (err error) {
	// A closed terminal or pipe must clean up as Ctrl-C does.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	stack, err := harness.NewStack(harness.StackOptions{VerifyInterval: verifyInterval, Args: []string{"--health-check", "--enable-rollouts", "--audit-log", auditFile}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Close()) }()

	d := &demo{Stack: stack, screen: newScreen(os.Stdout, !once)}
	if err = d.tour(ctx); err == nil && !once {
		d.suggest()
		err = d.follow(ctx)
	}
	switch {
	case ctx.Err() != nil && once:
		return errors.New("it was interrupted")
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("%w\n\npacer's log:\n%s", err, stack.Pacer.Output())
	case ctx.Err() == nil:
		if err := stack.Pacer.Stop(); err != nil {
			return err
		}
		fmt.Println("\nEvery step worked. Run `make demo` to keep it running and try it yourself.")
	default:
		fmt.Println("\nStopped. Nothing is left behind.")
	}
	return nil
}
