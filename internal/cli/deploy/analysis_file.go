package deploy

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/analysis"
	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

var (
	analysisRules = document.Rules{MaxValues: 1000, MaxDepth: 8, Strict: true}
	queryFields   = map[string]document.Kind{
		"name": document.Text, "query": document.Text, "interval": document.Text,
		"min": document.Number, "max": document.Number, "failAfter": document.Number,
	}
)

// readAnalysis reads a file that has the form of spec.canary.analysis. No path gives no queries.
func readAnalysis(path string) ([]v1alpha1.CanaryQuery, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path, textfile.SmallLimit)
	if err != nil {
		return nil, fmt.Errorf("--analysis: %w", err)
	}
	queries, err := decodeAnalysis(path, text)
	if err != nil {
		return nil, fmt.Errorf("--analysis: %w", document.InFile(path, err))
	}
	return queries, nil
}

func decodeAnalysis(name string, text []byte) (queries []v1alpha1.CanaryQuery, _ error) {
	docs, err := analysisRules.Decode(name, text)
	if err != nil {
		return nil, err
	}
	for _, doc := range docs {
		if doc.Kind != document.List {
			return nil, document.FaultAt(doc.Line, "the file must be a list of queries")
		}
		for _, item := range doc.Items {
			query, err := decodeQuery(item)
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(queries, func(other v1alpha1.CanaryQuery) bool { return other.Name == query.Name }) {
				return nil, document.FaultAt(item.Line, "two queries are named %q", query.Name)
			}
			queries = append(queries, query)
		}
	}
	return queries, nil
}

func decodeQuery(item *document.Value) (query v1alpha1.CanaryQuery, _ error) {
	if err := item.Is(document.Mapping); err != nil {
		return query, err
	}
	for _, field := range item.Items {
		kind, known := queryFields[field.Key]
		if !known {
			return query, document.FaultAt(field.Line, "%q is none of name, query, min, max, interval and failAfter", field.Key)
		}
		if err := field.Is(kind); err != nil {
			return query, err
		}
	}
	text, err := json.Marshal(item.Plain(false))
	if err == nil {
		err = json.Unmarshal(text, &query)
	}
	if err == nil {
		_, err = analysis.Fill(query.Query, analysis.Names{})
	}
	switch {
	case err != nil:
		return query, document.FaultAt(item.Line, "%v", err)
	case query.Name == "" || query.Query == "" || query.Min == nil && query.Max == nil:
		return query, document.FaultAt(item.Line, "each entry needs a name, a query, and min or max")
	}
	return query, nil
}
