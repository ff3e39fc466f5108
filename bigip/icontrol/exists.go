package icontrol

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// The kinds that settings refer to, and that pacer only looks up.
const (
	Rules         Kind = "ltm/rule"
	SNATPools     Kind = "ltm/snatpool"
	VLANs         Kind = "net/vlan"
	IAppTemplates Kind = "sys/application/template"
)

// Family is a folder of kinds, such as the types of profile.
type Family string

// The families.
const (
	Profiles     Family = "ltm/profile"
	Persistences Family = "ltm/persistence"
	Monitors     Family = "ltm/monitor"
)

// Kinds lists the kinds that this device has in a family.
func (c *Client) Kinds(ctx context.Context, family Family) ([]Kind, error) {
	var reply struct {
		Items []struct{ Reference struct{ Link string } }
	}
	if err := c.read(ctx, string(family), into(&reply)); err != nil {
		return nil, fmt.Errorf("list %s: %w", family, err)
	}
	var kinds []Kind
	for _, item := range reply.Items {
		link, err := url.Parse(item.Reference.Link)
		if err != nil {
			continue
		}
		if name, ok := strings.CutPrefix(link.Path, "/mgmt/tm/"+string(family)+"/"); ok {
			kinds = append(kinds, Kind(string(family)+"/"+url.PathEscape(name)))
		}
	}
	if len(kinds) == 0 {
		return nil, fmt.Errorf("list %s: the reply names no kind", family)
	}
	return kinds, nil
}

// Exists reports whether there is an object at a full path. A kind whose module is not provisioned has none.
func (c *Client) Exists(ctx context.Context, kind Kind, fullPath string) (bool, error) {
	err := c.read(ctx, kind.item(fullPath), into(&struct{}{}))
	if err != nil && !Refused(err) {
		return false, fmt.Errorf("read %s %s: %w", kind, fullPath, err)
	}
	return err == nil, nil
}

// ExistsInModule is Exists for a kind that the device may not know. Such a path answers as every path does
// during a start, so this asks only once, and a failure does not slow the other requests down.
func (c *Client) ExistsInModule(ctx context.Context, kind Kind, fullPath string) bool {
	token, _, err := c.token(ctx, "")
	if err != nil {
		return false
	}
	return c.send(ctx, request{method: http.MethodGet, path: "tm/" + kind.item(fullPath), token: token}, into(&struct{}{})) == nil
}
