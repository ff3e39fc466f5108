package v1alpha1

// IApp is a BIG-IP application service.
type IApp struct {
	// Template is the path of the iApp template, such as /Common/f5.http.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Template string `json:"template"`

	// Variables are the template's variables.
	// +optional
	// +mapType=atomic
	Variables map[string]string `json:"variables,omitempty"`

	// Options are properties of the application service itself, such as description or trafficGroup.
	// +optional
	// +mapType=atomic
	Options map[string]string `json:"options,omitempty"`

	// Tables are the template's fixed tables, by name.
	// +optional
	// +mapType=atomic
	Tables map[string]IAppTable `json:"tables,omitempty"`

	// MemberTable is the table that gets one row for each member. Absent means none.
	// +optional
	MemberTable *IAppMemberTable `json:"memberTable,omitempty"`
}

// IAppTable is a table with fixed content.
type IAppTable struct {
	// Columns are the column names.
	// +optional
	Columns []string `json:"columns,omitempty"`

	// Rows hold one cell for each column.
	// +optional
	Rows [][]string `json:"rows,omitempty"`
}

// IAppMemberTable describes the table of pool members.
type IAppMemberTable struct {
	// Name is the table's name in the template, such as pool__members.
	Name string `json:"name"`

	// Columns say what each cell of a member's row holds.
	// +optional
	// +listType=atomic
	Columns []IAppColumn `json:"columns,omitempty"`
}

// IAppColumnKind is the part of a member that fills a column.
// +kubebuilder:validation:Enum=IPAddress;Port
type IAppColumnKind string

// The kinds of column.
const (
	ColumnIPAddress IAppColumnKind = "IPAddress"
	ColumnPort      IAppColumnKind = "Port"
)

// IAppColumn is one column of the member table.
type IAppColumn struct {
	// Name is the column's name in the template.
	Name string `json:"name"`

	// Kind fills the column with the member's IPAddress or Port. Absent means that value fills it.
	// +optional
	Kind IAppColumnKind `json:"kind,omitempty"`

	// Value is the same text in every row.
	// +optional
	Value string `json:"value,omitempty"`
}
