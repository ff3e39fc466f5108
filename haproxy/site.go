package haproxy

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/core/templates"
)

// withSite gives the ports the addresses and certificates that the site's templates name. A port that is off stays off.
func (c Config) withSite() Config {
	move := func(address *string, to string) {
		if *address != "" && *address != "0" {
			*address = cmp.Or(to, *address)
		}
	}
	move(&c.HTTPAddress, c.Site.HTTP.Address)
	move(&c.HTTPSAddress, c.Site.HTTPS.Address)
	move(&c.AppIDAddress, c.Site.AppID.Address)
	move(&c.StatsAddress, c.Site.StatsAddress)
	c.Certificates = slices.Concat(c.Site.HTTPS.Certificates, c.Certificates)
	return c
}

// syslogSocket matches the lines that log to the socket which marathon-lb's container could listen on itself.
var syslogSocket = regexp.MustCompile(`(?m)^  log /dev/log\b.*\n`)

// siteTemplate returns the global and defaults sections that hold unless --haproxy-template is given.
func (c Config) siteTemplate() string {
	if c.LogOutput && syslogSocket.MatchString(c.Site.Head) {
		first := syslogSocket.FindStringIndex(c.Site.Head)[0]
		return c.Site.Head[:first] + "  log stdout format raw local0\n" + syslogSocket.ReplaceAllString(c.Site.Head[first:], "")
	}
	return cmp.Or(c.Site.Head, c.BaseTemplate())
}

// checkSite has HAProxy judge the site's templates, so that its complaint is put down to them.
func (d *driver) checkSite(ctx context.Context, frame conf.Frame) error {
	site := d.config.Site
	if d.config.Template == "" && site.Head != "" && site.Head != d.config.BaseTemplate() {
		if err := d.process.validateText(ctx, []byte(frame.Template+"\n")); err != nil {
			return fmt.Errorf("HAProxy refuses HAPROXY_HEAD or HAPROXY_GLOBAL_DEFAULT_OPTIONS: %w", err)
		}
	}
	adds := func(l templates.Listener) bool { return l.BindOptions != "" || len(l.Lines) > 0 }
	if !slices.ContainsFunc([]templates.Listener{site.HTTP, site.HTTPS, site.AppID}, adds) {
		return nil
	}
	if err := d.process.validate(ctx, exampleFile(frame)); err != nil {
		return fmt.Errorf("HAProxy refuses the shared ports as the HAPROXY_*_HEAD templates have them: %w", err)
	}
	return nil
}

func siteHeads(site templates.Site) map[string]conf.Head {
	head := func(l templates.Listener) conf.Head { return conf.Head{BindOptions: l.BindOptions, Lines: l.Lines} }
	return map[string]conf.Head{conf.SharedHTTP: head(site.HTTP), conf.SharedHTTPS: head(site.HTTPS), conf.AppID: head(site.AppID)}
}
