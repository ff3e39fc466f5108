package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/store"
)

func (d *demo) suggest() {
	const curl = "curl -s --noproxy '*'"
	d.heading("Try these in another terminal, in this directory")
	for _, line := range []string{
		// Without PACER_DATA_DIR, a real pacer's ./pacer-data would win over KUBECONFIG and get the deploy below.
		"export PACER_DATA_DIR='" + d.Pacer.DataDir() + "' KUBECONFIG='" + store.KubeconfigPath(d.Pacer.DataDir()) + "'",
		`export PATH="$PWD/bin:$PATH"`,
		"pacer status",
		"pacer explain " + web,
		"kubectl get lbs,lb",
		"kubectl describe lbs",
		"kubectl apply -f config/samples/members-from-app.yaml",
		"",
		"# Fetch through the virtual server, scale the app, and read the pool from the BIG-IP",
		curl + " " + d.webURL,
		"pacer deploy '" + d.webFile() + "' --instances 6 --wait",
		curl + " -k -u admin:admin " + d.BigIP.URL() + d.poolURL() + "/members",
		"",
		"# Go back to the first version",
		"pacer rollout undo " + web + " --wait",
		"",
		"# Metrics and the log",
		curl + " http://" + d.Pacer.Metrics.String() + "/metrics | grep ^pacer_",
		"cat '" + d.Pacer.LogFile() + "'",
	} {
		d.say("%s", line)
	}
	d.heading("Break it on purpose, or watch a canary")
	for line := range strings.SplitSeq(orders, "\n") {
		d.say("%s", line)
	}
	d.heading("Open the page: " + d.page)
	d.heading("pacer's writes to the BIG-IP and Marathon appear here. Ctrl-C ends the demo.")
}

func (d *demo) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop, err := d.takeOrders(ctx)
	if err != nil {
		return err
	}
	defer func() { cancel(); stop() }()
	d.suggest()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-d.Pacer.Process().Done():
			return errors.New("pacer ended")
		case <-time.After(200 * time.Millisecond):
		}
		if err := d.showWrites(); err != nil {
			return err
		}
	}
}

// showWrites prints what the audit log has gained.
func (d *demo) showWrites() error {
	entries, err := d.auditEntries()
	if err != nil {
		return err
	}
	for _, entry := range entries[d.shown:] {
		if strings.HasSuffix(entry.Target, d.standby.URL()[strings.LastIndex(d.standby.URL(), ":")+1:]) {
			continue // The standby gets the same writes.
		}
		line := fmt.Sprintf("pacer: %s %s", entry.Action, entry.Object())
		kill := entry.Action == "kill"
		if kill {
			line = "pacer: kill tasks of " + entry.Object()
		}
		for _, field := range entry.Fields {
			switch {
			case entry.Action != balancer.Update && (!kill || field.Name != "instances"):
			case field.Before+field.After == "": // The log leaves out what may be secret.
				line += ", " + field.Name
			default:
				line += fmt.Sprintf(", %s from %s to %s", field.Name, field.Before, field.After)
			}
		}
		if entry.Result != audit.Done {
			line += fmt.Sprintf(" (%s: %s)", entry.Result, entry.Error)
		}
		d.say("%s", line)
	}
	d.shown = len(entries)
	return nil
}

func (d *demo) auditEntries() (entries []audit.Entry, err error) {
	text, err := os.ReadFile(filepath.Join(d.Pacer.Dir, auditFile))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		if !strings.HasSuffix(line, "\n") {
			break // It is being written.
		}
		var entry audit.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
