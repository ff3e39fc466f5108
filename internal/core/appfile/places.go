package appfile

import "strings"

// constraints adds those that the instance's keys stand for. As in PaaSTA, a place is a regular expression.
func (in *instance) constraints() {
	if v := in.Get("extra_constraints"); v != nil {
		extend(in.app, "constraints", v.Plain(true).([]any)...)
	}
	in.blacklist()
	in.whitelist()
	if v := in.Get("pool"); v != nil {
		extend(in.app, "constraints", []any{"pool", "LIKE", v.Str()})
	}
}

func (in *instance) blacklist() {
	const form = "a list of pairs, such as [[region, west]]"
	list := in.Get("deploy_blacklist")
	if list == nil {
		return
	}
	for _, item := range list.Items {
		if len(item.Items) != 2 {
			in.fail(list, "%s must be %s", list.Key, form)
			return
		}
		if pair := in.texts(list, item, form); pair != nil {
			extend(in.app, "constraints", []any{pair[0], "UNLIKE", pair[1]})
		}
	}
}

func (in *instance) whitelist() {
	const form = "an attribute and a list of its values, such as [region, [east, west]]"
	list := in.Get("deploy_whitelist")
	if list == nil || len(list.Items) == 0 {
		return
	}
	if len(list.Items) != 2 || list.Items[0].Str() == "" || len(list.Items[1].Items) == 0 {
		in.fail(list, "%s must be %s", list.Key, form)
		return
	}
	places := in.texts(list, list.Items[1], form)
	extend(in.app, "constraints", []any{list.Items[0].Str(), "LIKE", strings.Join(places, "|")})
}
