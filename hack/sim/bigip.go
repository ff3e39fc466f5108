package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func init() { commands["bigip"] = runBigIP }

func runBigIP(ctx context.Context, args []string) (err error) {
	opts := bigipsim.Options{ForgetRequests: true}
	flags := flag.NewFlagSet("sim bigip", flag.ContinueOnError)
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:8443", "loopback `address` of the HTTPS interface; port 0 takes a free one")
	flags.Func("partition", "make a partition: `NAME`, or NAME%ID with a default route domain (repeats)", func(s string) error {
		opts.Partitions = append(opts.Partitions, s)
		return nil
	})
	flags.Func("route-domain", "make the route domain `ID` (repeats)", func(s string) error {
		id, err := strconv.Atoi(s)
		opts.RouteDomains = append(opts.RouteDomains, id)
		return err
	})
	flags.DurationVar(&opts.Latency, "latency", 0, "delay of each request; writes wait one after another")
	flags.BoolVar(&opts.NoTraffic, "no-traffic", false, "run no listeners or monitors; members read as up")
	flags.IntVar(&opts.TokenLimit, "token-limit", 0, "live tokens a user may hold (default 100, and no limit for admin)")
	flags.DurationVar(&opts.TokenDelay, "token-delay", 0, "how long a new token is refused")
	flags.DurationVar(&opts.SaveTime, "save-time", 0, "how long a save takes")
	flags.Func("quirk", "turn on a `switch` (repeats): "+strings.Join(bigipsim.QuirkNames(), ", "), opts.Quirks.Enable)
	requestLog := flags.String("request-log", "", "append one JSON line for each request to `file`")
	certFile := flags.String("cert-file", "", "write the self-signed certificate to `file`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if *requestLog != "" {
		file, openErr := os.OpenFile(*requestLog, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		opts.OnRequest = logBigIPRequests(file)
	}
	device, err := bigipsim.Start(opts)
	if err != nil {
		return err
	}
	defer device.Close()
	if *certFile != "" {
		if err := os.WriteFile(*certFile, device.CertPEM(), 0o600); err != nil {
			return err
		}
	}
	fmt.Printf("BIG-IP simulator at %s (user admin, password admin)\ncertificate SHA-256 %s\n", device.URL(), device.Fingerprint())
	<-ctx.Done()
	return nil
}

func logBigIPRequests(to io.Writer) func(bigipsim.Request) {
	var mu sync.Mutex
	lines := json.NewEncoder(to)
	lines.SetEscapeHTML(false)
	return func(r bigipsim.Request) {
		mu.Lock()
		defer mu.Unlock()
		err := lines.Encode(struct {
			Time   float64 `json:"time"`
			Method string  `json:"method"`
			Path   string  `json:"path"`
			Status int     `json:"status"`
			Bytes  int     `json:"bytes"`
		}{float64(r.Done.UnixMicro()) / 1e6, r.Method, r.Path, r.Status, r.Bytes})
		if err != nil {
			log.Printf("write the request log: %v", err)
		}
	}
}
