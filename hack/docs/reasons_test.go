package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/hack/harness"
)

const reasonsPage = "docs/reference/reasons.md"

// neverShown are the words that the code holds as reasons, and that no status of pacer's kinds has.
var neverShown = []string{
	"Unread",                              // It makes a rollout read its app again.
	"NoConflicts", "InitialNamesAccepted", // These are Kubernetes' own, on a CRD.
}

func TestEveryReasonIsDocumented(t *testing.T) {
	code := slices.DeleteFunc(reasonsIn(t, files(t, ".go")), func(reason string) bool { return slices.Contains(neverShown, reason) })
	_, tables, _ := strings.Cut(files(t, ".md")[reasonsPage], "\n## Labels and settings\n")
	if diff := cmp.Diff(code, firstColumn(tables)); diff != "" {
		t.Errorf("%s (-code +manual):\n%s", reasonsPage, diff)
	}
	for _, row := range captures("(?m)^(\\| `.+)$", tables) {
		if !regexp.MustCompile(`^(\| [^|]+ ){3}\|$`).MatchString(row) {
			t.Errorf("a reason needs its meaning and what to do: %s", row)
		}
	}
}

func TestEveryConditionIsDocumented(t *testing.T) {
	code := captures(`\bCondition\w+ += "(\w+)"`, slices.Collect(maps.Values(files(t, ".go")))...)
	table, _, _ := strings.Cut(files(t, ".md")[reasonsPage], "\n## Labels and settings\n")
	if diff := cmp.Diff(code, firstColumn(table)); diff != "" {
		t.Errorf("%s (-code +manual):\n%s", reasonsPage, diff)
	}
}

func TestReasonsAreFoundHoweverTheyAreWritten(t *testing.T) {
	got := reasonsIn(t, map[string]string{"sample.go": `package sample
		const reasonA, other = "Constant", "Other"
		// The values of Failure.Reason.
		const (B = "InBlock")
		type cause struct{ reason, message string }
		func warn(level, reason string) {
			reason, level = "Assigned", "Other"
			status.Reason = "Field"
			_ = Condition{Type: "Other", Reason: "Keyed"}
			_ = cause{"Positional", "Other"}
			r.warn("Other", "Argument")
			reason = "a person's own words"
		}`})
	if diff := cmp.Diff([]string{"Argument", "Assigned", "Constant", "Field", "InBlock", "Keyed", "Positional"}, got); diff != "" {
		t.Error(diff)
	}
}

func firstColumn(tables string) []string {
	return captures("`(\\w+)`", captures("(?m)^\\| (`[^|]+)\\|", tables)...)
}

// reasonsIn returns each capitalised word that the sources put in a constant, variable, field or parameter named for a reason.
func reasonsIn(t *testing.T, sources map[string]string) []string {
	t.Helper()
	var nodes []ast.Node
	for name, text := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
		harness.Must(t, err)
		nodes = slices.AppendSeq(nodes, ast.Preorder(file))
	}
	places := reasonPlaces(nodes)
	var literals []string
	for _, node := range nodes {
		for _, value := range reasonValues(node, places) {
			if literal, ok := value.(*ast.BasicLit); ok {
				literals = append(literals, literal.Value)
			}
		}
	}
	return captures(`(?m)^"([A-Z][A-Za-z]+)"$`, literals...)
}

// reasonPlaces gives, by the name of a function or struct, the positions of its parameters or fields that hold a reason.
func reasonPlaces(nodes []ast.Node) map[string][]int {
	places := map[string][]int{}
	note := func(owner *ast.Ident, fields *ast.FieldList) {
		var names []*ast.Ident
		for _, field := range fields.List {
			names = append(names, field.Names...)
		}
		if i := slices.IndexFunc(names, func(name *ast.Ident) bool { return namesReason(name) }); i >= 0 {
			places[owner.Name] = append(places[owner.Name], i)
		}
	}
	for _, node := range nodes {
		switch node := node.(type) {
		case *ast.FuncDecl:
			note(node.Name, node.Type.Params)
		case *ast.TypeSpec:
			if structure, ok := node.Type.(*ast.StructType); ok {
				note(node.Name, structure.Fields)
			}
		}
	}
	return places
}

// reasonValues returns the expressions that the node uses as reasons.
func reasonValues(node ast.Node, places map[string][]int) (values []ast.Expr) {
	take := func(from []ast.Expr, positions ...int) {
		for _, i := range positions {
			if i < len(from) {
				values = append(values, from[i])
			}
		}
	}
	switch node := node.(type) {
	case *ast.GenDecl:
		// A block of constants may say only in its comment that they are reasons.
		whole := node.Tok == token.CONST && node.Lparen.IsValid() && strings.Contains(strings.ToLower(node.Doc.Text()), "reason")
		for _, spec := range node.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok {
				for i, name := range spec.Names {
					if whole || namesReason(name) {
						take(spec.Values, i)
					}
				}
			}
		}
	case *ast.AssignStmt:
		for i, target := range node.Lhs {
			if namesReason(target) {
				take(node.Rhs, i)
			}
		}
	case *ast.KeyValueExpr:
		if namesReason(node.Key) {
			values = append(values, node.Value)
		}
	case *ast.CompositeLit:
		take(node.Elts, places[lastName(node.Type)]...)
	case *ast.CallExpr:
		take(node.Args, places[lastName(node.Fun)]...)
	}
	return values
}

func namesReason(expr ast.Expr) bool {
	return strings.HasPrefix(strings.ToLower(lastName(expr)), "reason")
}

func lastName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	}
	return ""
}
