package bigip

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// addressVariable is the variable that the old controller gave a route domain.
const addressVariable = "pool__addr"

// iappOptions maps the options that an application service has to its fields. description is handled apart, as it can hold the mark.
func iappOptions(app *icontrol.IApp) map[string]*string {
	return map[string]*string{
		"trafficGroup": &app.TrafficGroup, "inheritedTrafficGroup": &app.InheritedTrafficGroup,
		"deviceGroup": &app.DeviceGroup, "inheritedDevicegroup": &app.InheritedDeviceGroup,
		"strictUpdates": &app.StrictUpdates,
	}
}

func (d *desired) checkIApp(weighted bool) {
	known := iappOptions(&icontrol.IApp{})
	for _, name := range slices.Sorted(maps.Keys(d.iapp.Options)) {
		if known[name] == nil && name != "description" {
			d.warn("an iApp has no option %q, so it is left out", name)
		}
	}
	if weighted {
		d.warn("an iApp ignores the weights of member sets")
	}
}

func (p *planner) planIApp() {
	k := p.keys[0]
	have := lookup[*icontrol.IApp](p.model, k)
	body := p.iappBody(p.desired)
	d := diff{body: body, fields: p.diffIApp(cmp.Or(have, &icontrol.IApp{}), p.desired)}
	if table := p.desired.iapp.MemberTable; table != nil {
		body.Tables = append(body.Tables, p.memberTable(k, table, &d))
	}
	if have != nil {
		body.Name = p.desired.name
		body.Partition = p.desired.partition
		body.ExecuteAction = "definition"
		body.Description = cmp.Or(body.Description, have.Description)
	}
	if have == nil || len(d.fields) > 0 {
		p.redeploy(listenerPhase, k, d)
	} else if old, marked := markOf(have); marked && old != p.mark(k) {
		p.redeploy(listenerPhase, k, d)
	}
}

// redeploy always carries the mark, since a PUT may reset what it leaves out.
func (p *planner) redeploy(in phase, k key, d diff) {
	p.write(in, k, d)
	p.steps[in][len(p.steps[in])-1].mark = new(p.mark(k))
}

// planRows changes only the member table, when the iApp's other settings cannot or may not change with it.
func (p *planner) planRows(k key, settings bool) {
	d := cmp.Or(p.desired, desiredFrom(p.Proposed, false))
	have := lookup[*icontrol.IApp](p.model, k)
	if d == nil || d.iapp == nil || d.iapp.MemberTable == nil {
		return
	}
	if settings && slices.Contains(p.keys, k) && len(p.diffIApp(have, d)) == 0 {
		return
	}
	i := slices.IndexFunc(have.Tables, func(t icontrol.Table) bool { return t.Name == d.iapp.MemberTable.Name })
	if i < 0 || (len(have.Tables[i].ColumnNames) > 0 && !slices.Equal(have.Tables[i].ColumnNames, columnNames(d.iapp.MemberTable))) {
		return
	}
	body := asWritten(have)
	body.ExecuteAction = "definition"
	rows := diff{body: body}
	body.Tables[i] = p.memberTable(k, d.iapp.MemberTable, &rows)
	if len(rows.fields) > 0 {
		p.redeploy(memberPhase, k, rows)
	}
}

// asWritten returns the body that would make an iApp as it is now.
func asWritten(have *icontrol.IApp) *icontrol.IApp {
	body := &icontrol.IApp{
		Meta:     icontrol.Meta{Name: have.Name, Partition: have.Partition, Description: have.Description},
		Template: have.Template, Variables: have.Variables, Tables: slices.Clone(have.Tables), StrictUpdates: have.StrictUpdates,
	}
	if have.InheritedTrafficGroup == "false" {
		body.TrafficGroup, body.InheritedTrafficGroup = have.TrafficGroup, have.InheritedTrafficGroup
	}
	return body
}

// iappBody returns everything but the member table.
func (p *planner) iappBody(d *desired) *icontrol.IApp {
	body := &icontrol.IApp{Template: d.iapp.Template, Variables: []icontrol.Variable{}, Tables: []icontrol.Table{}}
	for _, name := range slices.Sorted(maps.Keys(d.iapp.Variables)) {
		value := d.iapp.Variables[name]
		if _, ok := parseIP(value, 0); ok && name == addressVariable && !strings.Contains(value, "%") {
			value += "%" + strconv.Itoa(p.model.domains[d.partition])
		}
		body.Variables = append(body.Variables, icontrol.Variable{Name: name, Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(d.iapp.Tables)) {
		if d.iapp.MemberTable != nil && d.iapp.MemberTable.Name == name {
			continue
		}
		table := icontrol.Table{Name: name, ColumnNames: append([]string{}, d.iapp.Tables[name].Columns...), Rows: []icontrol.Row{}}
		for _, row := range d.iapp.Tables[name].Rows {
			table.Rows = append(table.Rows, icontrol.Row{Row: append([]string{}, row...)})
		}
		body.Tables = append(body.Tables, table)
	}
	for name, field := range iappOptions(body) {
		*field = d.iapp.Options[name]
	}
	if body.InheritedDeviceGroup == "true" {
		body.DeviceGroup = ""
	}
	if text, ok := d.iapp.Options["description"]; ok {
		body.Description = &text
	}
	return body
}

// diffIApp compares everything but the member table's rows.
func (p *planner) diffIApp(have *icontrol.IApp, want *desired) []balancer.Field {
	body := p.iappBody(want)
	domain := p.model.domains[want.partition]
	var d diff
	if !strings.HasSuffix(have.Template, "/"+strings.TrimPrefix(body.Template, "/")) {
		d.differs("template", have.Template, body.Template)
	}
	values := func(app *icontrol.IApp) map[string]string {
		all := map[string]string{}
		for _, v := range app.Variables {
			all["variables."+v.Name] = plainCell(v.Value, domain)
		}
		for _, t := range app.Tables {
			if want.iapp.MemberTable == nil || t.Name != want.iapp.MemberTable.Name {
				all["tables."+t.Name] = strings.Trim(list(t.ColumnNames)+": "+list(rowTexts(t.Rows, domain)), ": ")
			}
		}
		return all
	}
	before, after := values(have), values(body)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d.differs(name, before[name], after[name])
	}
	existing, wanted := iappOptions(have), iappOptions(body)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if *wanted[name] != "" && nameOf(*existing[name]) != nameOf(*wanted[name]) {
			d.differs(name, *existing[name], *wanted[name])
		}
	}
	// The appsvcs templates write their own description.
	if text, _ := splitDescription(&have.Meta); body.Description != nil && !strings.Contains(body.Template, "appsvcs_integration") {
		d.differs("description", text, *body.Description)
	}
	return d.fields
}

// plainCell drops the default route domain from an address, which the device may or may not keep.
func plainCell(cell string, domain int) string {
	if at, ok := parseIP(cell, domain); ok && at.domain == domain && strings.ContainsAny(cell, ".:") {
		return at.addr.String()
	}
	return cell
}

func rowTexts(rows []icontrol.Row, domain int) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row.Row))
		for j, cell := range row.Row {
			cells[j] = strconv.Quote(plainCell(cell, domain))
		}
		texts[i] = "[" + strings.Join(cells, " ") + "]"
	}
	return texts
}

func columnNames(table *v1alpha1.IAppMemberTable) []string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	return names
}

// rowEndpoints reads the members out of an iApp's table, as far as its columns allow.
func (p *planner) rowEndpoints(k key, spec *v1alpha1.IAppMemberTable) (have icontrol.Table, members map[endpoint]bool) {
	members = map[endpoint]bool{}
	if app := lookup[*icontrol.IApp](p.model, k); app != nil {
		if i := slices.IndexFunc(app.Tables, func(t icontrol.Table) bool { return t.Name == spec.Name }); i >= 0 {
			have = app.Tables[i]
		}
	}
	for _, row := range have.Rows {
		var at endpoint
		for _, column := range spec.Columns {
			i := slices.Index(have.ColumnNames, column.Name)
			switch {
			case i < 0 || i >= len(row.Row):
			case column.Kind == v1alpha1.ColumnIPAddress:
				at.ip, _ = parseIP(row.Row[i], p.model.domains[partitionOf(k.path)])
			case column.Kind == v1alpha1.ColumnPort:
				port, _ := strconv.ParseUint(row.Row[i], 10, 16)
				at.port = uint16(port)
			}
		}
		if at.addr.IsValid() {
			members[at] = true
		}
	}
	return have, members
}

// memberTable returns the wanted table and records in d how it differs. An iApp cannot disable a member, so a drained one loses its row.
func (p *planner) memberTable(k key, spec *v1alpha1.IAppMemberTable, d *diff) icontrol.Table {
	have, present := p.rowEndpoints(k, spec)
	rows := map[endpoint]bool{}
	if p.KeepMembers {
		rows = maps.Clone(present)
	}
	// No guard counts as in force, since only its template knows what an iApp does.
	for _, m := range p.Behind(nil).Members {
		at := p.endpointOf(m, k.path)
		delete(rows, at)
		if m.Drain == "" && (!m.Unconfirmed || present[at]) {
			rows[at] = true
		}
	}
	table := icontrol.Table{Name: spec.Name, ColumnNames: columnNames(spec), Rows: []icontrol.Row{}}
	for _, at := range slices.SortedFunc(maps.Keys(rows), func(a, b endpoint) int { return a.addrPort().Compare(b.addrPort()) }) {
		row := make([]string, len(spec.Columns))
		for i, column := range spec.Columns {
			switch column.Kind {
			case v1alpha1.ColumnIPAddress:
				row[i] = at.ip.String()
			case v1alpha1.ColumnPort:
				row[i] = strconv.Itoa(int(at.port))
			default:
				row[i] = column.Value
			}
		}
		table.Rows = append(table.Rows, icontrol.Row{Row: row})
	}
	domain := p.model.domains[partitionOf(k.path)]
	sorted := func(t icontrol.Table) string { return list(slices.Sorted(slices.Values(rowTexts(t.Rows, domain)))) }
	if len(table.Rows) > 0 {
		d.differs("tables."+spec.Name+".columns", list(have.ColumnNames), list(table.ColumnNames))
	}
	d.differs("tables."+spec.Name, sorted(have), sorted(table))
	return table
}
