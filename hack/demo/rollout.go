package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pacer-lb/pacer/hack/harness"
)

// rollOut deploys a new version of web under load, and fails if a request does.
func (d *demo) rollOut(ctx context.Context) error {
	running, _ := d.Marathon.App(web)
	var app map[string]any
	if err := json.Unmarshal(running.JSON, &app); err != nil {
		return err
	}
	app["env"] = map[string]string{"VERSION": "2"}
	text, err := json.MarshalIndent(app, "", "  ")
	if err == nil {
		err = os.WriteFile(d.webFile(), text, 0o600)
	}
	if err != nil {
		return err
	}
	load, err := harness.StartLoad(harness.LoadOptions{Address: d.webAddress, Fresh: 2, KeepAlive: 2, Slow: 4})
	if err != nil {
		return err
	}
	defer load.Stop()

	var result harness.Result
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = d.Pacer.Exec("deploy", d.webFile(), "--wait")
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-ended:
	}
	if err != nil || result.Code != 0 {
		return errors.Join(err, fmt.Errorf("pacer deploy: %s", result))
	}
	for line := range strings.Lines(result.Stdout) {
		d.say("%s", strings.TrimSpace(line))
	}
	report := load.Stop()
	d.say("")
	d.say("%d requests sent, slow and keep-alive ones among them; %d failed", report.Sent, report.Failed)

	entries, err := d.auditEntries()
	d.shown = len(entries) // The lines above tell the same story.
	return errors.Join(err, report.Err())
}

func (d *demo) webFile() string { return filepath.Join(d.Pacer.Dir, "web.json") }
