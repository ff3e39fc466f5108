package bigip

import (
	"net/url"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
)

// A mark is stored as one word, such as
//
//	pacer:1,owner=pacer,origin=FRAMEWORK,service=shop-web-0-1a2b3c4d,group=/shop/web,set=address+profile/Common/tcp
//
// in the metadata entry named pacer, or at the end of the description. Later releases must go on reading this form.
const (
	markName   = "pacer"
	markPrefix = "pacer:1,"
)

// Members and virtual addresses have no owner of their own. These words in their descriptions say what pacer did to them.
const (
	noteDisabled = "pacer:disabled"
	noteOffline  = "pacer:offline"
	// noteOfflineOverDisabled is on a member that a person had disabled, and that goes back to that after its drain.
	noteOfflineOverDisabled = "pacer:offline-over-disabled"
	pinMark                 = "pacer:pinned"
)

// mark says which installation owns an object, and for what. A node's mark has only the owner.
type mark struct {
	owner, origin, service, group string
	// persist says that pacer set the virtual server's persistence. Otherwise that is left to people, as it always was.
	persist bool
	// set is the fieldSet that pacer set on a virtual server or pool. The first release left it out.
	set string
}

func (m mark) String() string {
	var parts []string
	for _, pair := range [][2]string{{"owner", m.owner}, {"origin", m.origin}, {"service", m.service}, {"group", m.group}, {"set", m.set}} {
		if pair[1] != "" {
			parts = append(parts, pair[0]+"="+strings.ReplaceAll(url.QueryEscape(pair[1]), "%2F", "/"))
		}
	}
	if m.persist {
		parts = append(parts, "persist=1")
	}
	return markPrefix + strings.Join(parts, ",")
}

func parseMark(text string) (m mark, ok bool) {
	text, ok = strings.CutPrefix(text, markPrefix)
	if !ok {
		return m, false
	}
	for part := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(part, "=")
		value, _ = url.QueryUnescape(value)
		switch name {
		case "owner":
			m.owner = value
		case "origin":
			m.origin = value
		case "service":
			m.service = value
		case "group":
			m.group = value
		case "set":
			m.set = value
		case "persist":
			m.persist = true
		}
	}
	return m, true
}

// splitDescription separates people's text from a mark at its end.
func splitDescription(meta *icontrol.Meta) (text, mark string) {
	if meta.Description == nil {
		return "", ""
	}
	i := strings.LastIndex(*meta.Description, markPrefix)
	if i < 0 {
		return *meta.Description, ""
	}
	mark, rest, _ := strings.Cut((*meta.Description)[i:], " ")
	return strings.TrimSuffix((*meta.Description)[:i]+rest, " "), mark
}

// markOf prefers the description, which a user who cannot set metadata wrote later.
func markOf(obj icontrol.Object) (mark, bool) {
	if _, text := splitDescription(obj.Common()); text != "" {
		return parseMark(text)
	}
	return parseMark(metadata(obj, markName))
}

func isMarked(obj icontrol.Object) bool {
	_, marked := markOf(obj)
	return marked
}

func metadata(obj icontrol.Object, name string) string {
	for _, entry := range obj.Common().Metadata {
		if entry.Name == name {
			return entry.Value
		}
	}
	return ""
}

// madeByF5Controller reports whether F5's marathon-bigip-ctlr left its user agent on the object.
func madeByF5Controller(obj icontrol.Object) bool {
	return strings.HasPrefix(metadata(obj, "user_agent"), "marathon-bigip-ctlr")
}

// whitelisted reports whether people have asked that the object never be deleted.
func whitelisted(obj icontrol.Object) bool {
	value := metadata(obj, "cccl-whitelist")
	return value == "1" || strings.EqualFold(value, "true")
}

// stampMetadata puts the mark in a write's metadata, keeping other people's entries.
func stampMetadata(body, existing *icontrol.Meta, m mark) {
	body.Metadata = slices.DeleteFunc(slices.Clone(existing.Metadata), func(e icontrol.Metadata) bool { return e.Name == markName })
	body.Metadata = append(body.Metadata, icontrol.Metadata{Name: markName, Value: m.String(), Persist: "true"})
}

// stampDescription puts the mark after the description that the write sets, or else the existing one.
func stampDescription(body, existing *icontrol.Meta, m mark) {
	if body.Description != nil {
		existing = body
	}
	text, _ := splitDescription(existing)
	if text != "" {
		text += " "
	}
	body.Metadata = nil
	body.Description = new(text + m.String())
}
