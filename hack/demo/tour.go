package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/audit"
)

const (
	verifyInterval = 3 * time.Second
	auditFile      = "audit.log"
	web            = "/shop/web"
)

func (d *demo) tour(ctx context.Context) error {
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Start a simulated Marathon, a simulated pair of BIG-IPs and pacer", d.start},
		{"Deploy the apps in config/samples/apps, on local addresses", d.deploy},
		{"See what pacer stored: kubectl get lbs", d.listServices},
		{"Fetch " + web + " through its virtual server", d.fetch},
		{"Scale " + web + " from 2 tasks to 4", d.scale},
		{"Fetch again", d.fetch},
		{"Change the pool by hand, and watch pacer put it back", d.drift},
		{"Roll out a new version of " + web + " under load: pacer deploy web.json --wait", d.rollOut},
	} {
		d.step(ctx, step.title)
		if err := errors.Join(step.run(ctx), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) start(ctx context.Context) error {
	if err := d.Pacer.Launch(); err != nil {
		return err
	}
	if err := d.Pacer.WaitReady(ctx); err != nil {
		return err
	}
	return d.table([][]string{
		{"Marathon", d.Marathon.URL()},
		{"BIG-IP", d.BigIP.URL() + ", with the standby " + d.standby.URL()},
		{"pacer", "embedded store in " + d.Pacer.DataDir()},
		{"The page", d.page},
	})
}

func (d *demo) deploy(ctx context.Context) error {
	root, err := harness.Root()
	if err != nil {
		return err
	}
	for _, name := range []string{"web.json", "api.json", "cache.json"} {
		definition, err := localize(filepath.Join(root, "config", "samples", "apps", name))
		if err == nil {
			err = d.Marathon.DeployJSON(definition)
		}
		if err != nil {
			return fmt.Errorf("deploy %s: %w", name, err)
		}
	}
	app, _ := d.Marathon.App(web)
	if d.webAddress, err = netip.ParseAddrPort(app.Labels["F5_0_BIND_ADDR"] + ":" + app.Labels["F5_0_PORT"]); err != nil {
		return err
	}
	d.webURL, d.webPool = fmt.Sprintf("http://%s/", d.webAddress), harness.ObjectPath(app)
	return d.settle(ctx)
}

// localize moves a sample's listener to an address that this machine can serve.
func localize(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var app map[string]any
	if err := json.Unmarshal(text, &app); err != nil {
		return nil, err
	}
	if labels, _ := app["labels"].(map[string]any); labels["F5_0_BIND_ADDR"] != nil {
		at, err := harness.FreeAddress()
		if err != nil {
			return nil, err
		}
		labels["F5_0_BIND_ADDR"], labels["F5_0_PORT"] = at.Addr().String(), strconv.Itoa(int(at.Port()))
	}
	return json.Marshal(app)
}

// settle waits until every app is served in full, and shows the writes that it took.
func (d *demo) settle(ctx context.Context) error {
	err := harness.Poll(ctx, "the BIG-IP to follow Marathon", func() error {
		for _, id := range d.Marathon.AppIDs() {
			service, err := d.Pacer.Service(id)
			if err != nil {
				return err
			}
			status, tasks := service.Status, len(d.Marathon.Tasks(id))
			if status.Ready != metav1.ConditionTrue || status.Members != fmt.Sprintf("%d/%d", tasks, tasks) {
				return fmt.Errorf("%s is %s with members %s", id, status.Reason, status.Members)
			}
		}
		return d.InStep(d.Marathon.AppIDs()...)
	})
	return errors.Join(err, d.showWrites())
}

func (d *demo) listServices(context.Context) error {
	services, err := d.Pacer.Services()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "APP", "ADDRESS", "MEMBERS", "READY", "REASON"}}
	for _, service := range services {
		s := service.Status
		rows = append(rows, []string{service.Name, s.App, s.Address, s.Members, string(s.Ready), s.Reason})
	}
	return d.table(rows)
}

// fetch expects each task to answer once, as the pool is round-robin.
func (d *demo) fetch(context.Context) error {
	tasks := d.Marathon.Tasks(web)
	var answers []string
	for range tasks {
		answer, err := harness.Get(d.webURL)
		if err != nil {
			return err
		}
		d.say("GET %s  answered by %s", d.webURL, answer)
		answers = append(answers, answer)
	}
	for _, task := range tasks {
		if !slices.Contains(answers, task.ID) {
			return fmt.Errorf("task %s got no request", task.ID)
		}
	}
	return nil
}

func (d *demo) scale(ctx context.Context) error {
	if err := d.Marathon.Scale(web, 4); err != nil {
		return err
	}
	if err := d.settle(ctx); err != nil {
		return err
	}
	pool, _ := d.BigIP.Pool(d.webPool)
	rows := [][]string{{}, {"MEMBER OF " + d.webPool, "STATE"}}
	for _, member := range pool.Members {
		rows = append(rows, []string{member.Addr.String(), member.State})
	}
	return d.table(rows)
}

func (d *demo) poolURL() string {
	return "/mgmt/tm/ltm/pool/" + strings.ReplaceAll(d.webPool, "/", "~")
}

func (d *demo) drift(ctx context.Context) error {
	if _, err := d.BigIP.Admin(http.MethodPatch, d.poolURL(), `{"loadBalancingMode":"fastest-node"}`); err != nil {
		return err
	}
	d.say("someone set the balance mode of %s to fastest-node", d.webPool)
	return harness.Poll(ctx, "the repair", func() error {
		entries, err := d.auditEntries()
		if err != nil {
			return harness.Final(err)
		}
		pool, _ := d.BigIP.Pool(d.webPool)
		if pool.Mode != "round-robin" || !slices.ContainsFunc(entries[d.shown:], func(e audit.Entry) bool { return e.Name == d.webPool }) {
			return fmt.Errorf("the mode is %s", pool.Mode)
		}
		return d.showWrites()
	})
}
