package bigipsim

import (
	"fmt"
	"path"
	"strings"
)

var families = map[string][]*kind{"ltm/profile": profileKinds, "ltm/persistence": persistenceKinds, "ltm/monitor": monitorKinds}

// familyReply answers for a folder of collections, which lists only links to them. It is nil for any other path.
func (d *Device) familyReply(c *call) reply {
	folder := strings.TrimPrefix(c.path, "mgmt/tm/")
	var items []string
	for _, k := range families[folder] {
		items = append(items, fmt.Sprintf(`{"reference":{"link":%q}}`, d.url(k.path)))
	}
	if items == nil {
		return nil
	}
	return fixed(fmt.Appendf(nil, `{"kind":"tm:ltm:%s:%[1]scollectionstate","selfLink":%q,"items":[%s]}`,
		path.Base(folder), d.url(folder), strings.Join(items, ",")))
}
