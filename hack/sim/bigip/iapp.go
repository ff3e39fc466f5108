package bigipsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Template says how an iApp template builds its pool and virtual. One with no
// MemberTable builds nothing; one with no AddressVariable builds only a pool.
type Template struct {
	MemberTable, AddressColumn, PortColumn string
	AddressVariable, PortVariable          string
	HTTP                                   bool
}

func stockTemplates() map[string]Template {
	tcp := Template{"pool__members", "addr", "port", "pool__addr", "pool__port", false}
	web := tcp
	web.HTTP = true
	return map[string]Template{"/Common/f5.http": web, "/Common/f5.tcp": tcp}
}

type iappVariable struct {
	Encrypted string `json:"encrypted"`
	Name      string `json:"name"`
	Value     string `json:"value,omitempty"`
}

type iappTable struct {
	ColumnNames []string `json:"columnNames,omitempty"`
	Name        string   `json:"name"`
	Rows        []struct {
		Row []string `json:"row"`
	} `json:"rows,omitempty"`
}

func (t *tx) prepareIApp(o *object) error {
	template, err := t.resolve(o, o.text("template"), templateKind)
	if err != nil {
		return err
	}
	o.props["template"] = quote(template.path)
	t.refer(o, "template", template.key)
	o.derived = append(o.derived, property{"trafficGroupReference",
		encode(link{t.url("cm/traffic-group/" + escapePath(o.text("trafficGroup")))})})
	if strings.Contains(template.name, "appsvcs_integration") {
		o.props["description"] = quote("Deployed by " + template.name)
	}
	variables, err := decode[[]iappVariable](o.props, "variables")
	if err != nil {
		return err
	}
	for i := range variables {
		variables[i].Encrypted = cmp.Or(variables[i].Encrypted, "no")
	}
	slices.SortFunc(variables, func(a, b iappVariable) int { return strings.Compare(a.Name, b.Name) })
	setList(o.props, "variables", variables)
	tables, err := decode[[]iappTable](o.props, "tables")
	if err != nil {
		return err
	}
	for _, table := range tables {
		for _, r := range table.Rows {
			if len(r.Row) != len(table.ColumnNames) {
				return refuse("01070734", "Configuration error: a row of table %s does not match its columns.", table.Name)
			}
		}
	}
	slices.SortFunc(tables, func(a, b iappTable) int { return strings.Compare(a.Name, b.Name) })
	setList(o.props, "tables", tables)
	lists, err := decode[[]props](o.props, "lists")
	setList(o.props, "lists", lists)
	return err
}

func variablesOf(app *object) map[string]string {
	values := map[string]string{}
	for _, v := range stored[[]iappVariable](app, "variables") {
		values[v.Name] = v.Value
	}
	return values
}

// deploy runs the template on creation, and later only when asked to.
func (t *tx) deploy(app, old *object, body props) error {
	if old != nil && cmp.Or(body.text("executeAction"), body.text("execute-action")) != "definition" {
		return nil
	}
	t.building = app.path
	defer func() { t.building = "" }()
	built, err := t.runTemplate(app, t.templates[app.text("template")])
	if err != nil {
		return invalid("script did not successfully complete: (%s\n    while executing\n\"tmsh::create\")", asError(err).Message)
	}
	return t.undeploy(app, built)
}

// undeploy removes what the iApp built, except for keep. Its nodes stay.
func (t *tx) undeploy(app *object, keep []key) error {
	for _, k := range slices.Collect(maps.Keys(t.users[app.key])) {
		if !slices.Contains(keep, k) {
			if err := t.remove(t.get(k)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tx) runTemplate(app *object, template Template) (built []key, err error) {
	if template.MemberTable == "" {
		return nil, nil
	}
	const createNew, doNotUse = "/#create_new#", "/#do_not_use#"
	vars := variablesOf(app)
	// build gives the new object's path, and does nothing after a failure.
	build := func(k *kind, suffix string, body props) string {
		at := k.key(fullPath(app.partition, app.subPath, app.name+suffix))
		if built = append(built, at); err == nil {
			_, err = t.write(at, body, true)
		}
		return at.path
	}
	pool := cmp.Or(vars["pool__pool_to_use"], createNew)
	switch pool {
	case createNew:
		var members []props
		if members, err = templateMembers(app, template); err != nil {
			return nil, err
		}
		for _, m := range members {
			t.reuseNode(m, app.partition)
		}
		monitor := cmp.Or(vars["monitor__monitor"], doNotUse)
		switch monitor {
		case doNotUse:
			monitor = "default"
		case createNew:
			typ, body := templateMonitor(template, vars)
			monitor = build(kindsByPath["ltm/monitor/"+typ], "_"+typ+"_monitor", body)
		}
		pool = build(poolKind, "_pool", props{
			"monitor": quote(monitor), "members": encode(members),
			"loadBalancingMode": quote(cmp.Or(vars["pool__lb_method"], "least-connections-member")),
		})
	case doNotUse:
		pool = ""
	}
	if template.AddressVariable == "" {
		return built, err
	}
	host := vars[template.AddressVariable]
	if host == "" {
		return nil, fmt.Errorf("can't read \"::%s\": no such variable", template.AddressVariable)
	}
	attached := []string{"/Common/tcp"}
	if template.HTTP {
		attached = append(attached, "/Common/http")
	}
	build(virtualKind, "_vs", props{
		"destination": quote(host + portSeparator(host) + cmp.Or(vars[template.PortVariable], "80")),
		"ipProtocol":  quote("tcp"), "pool": quote(pool), "profiles": encode(attached),
		"sourceAddressTranslation": encode(translation{Type: "automap"}),
	})
	return built, err
}

// reuseNode renames a member after the node that has its address, as F5's templates do.
func (t *tx) reuseNode(member props, partition string) {
	host, port, _ := splitPort(member.text("name"))
	a, _ := parseAddress(host, t.defaultDomain(partition))
	if node := t.claimant(addressClaim(nodeKind, a)); node != nil && (node.partition == partition || node.partition == common) {
		member["name"], member["partition"] = quote(joinPort(node.name, port)), quote(node.partition)
	}
}

func templateMonitor(template Template, vars map[string]string) (typ string, body props) {
	interval, err := strconv.Atoi(vars["monitor__frequency"])
	if err != nil {
		interval = 30
	}
	body = props{"interval": encode(interval), "timeout": encode(3*interval + 1), "recv": quote(vars["monitor__response"])}
	if !template.HTTP {
		return "tcp", body
	}
	body["send"] = quote("GET " + cmp.Or(vars["monitor__uri"], "/") + ` HTTP/1.1\r\nHost: \r\nConnection: Close\r\n\r\n`)
	return "http", body
}

func templateMembers(app *object, template Template) ([]props, error) {
	var members []props
	for _, table := range stored[[]iappTable](app, "tables") {
		if table.Name != template.MemberTable {
			continue
		}
		addr, port := slices.Index(table.ColumnNames, template.AddressColumn), slices.Index(table.ColumnNames, template.PortColumn)
		limit := slices.Index(table.ColumnNames, "connection_limit")
		for _, r := range table.Rows {
			if addr < 0 || port < 0 {
				return nil, fmt.Errorf("table %s needs the columns %s and %s", table.Name, template.AddressColumn, template.PortColumn)
			}
			m := props{"name": quote(r.Row[addr] + portSeparator(r.Row[addr]) + r.Row[port]), "partition": quote(app.partition)}
			if limit >= 0 {
				m["connectionLimit"] = quote(cmp.Or(r.Row[limit], "0"))
			}
			members = append(members, m)
		}
	}
	return members, nil
}
