package prometheus

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const maxRefusal = 300

// ErrBadQuery is the cause of a failure that lies with the query, and not with the server.
var ErrBadQuery = errors.New("the query is at fault")

var errNotPrometheus = httpapi.Fail(httpapi.BadReply, "the reply is not that of Prometheus's query API")

type reply struct {
	Status, Error string
	Data          struct {
		ResultType string
		Result     json.RawMessage
	}
}

// point is a time and a number in quotes.
type point []json.RawMessage

func badQuery(text string) error {
	return &httpapi.Failure{Reason: httpapi.BadReply, Text: text, Everywhere: true, Cause: ErrBadQuery}
}

// readRefusal quotes Prometheus's own account of a query, and nothing that a proxy may have sent in its place.
func readRefusal(body []byte, status httpapi.Status) error {
	var r reply
	if json.Unmarshal(body, &r) != nil || r.Status != "error" || r.Error == "" {
		return status
	}
	return badQuery("Prometheus refuses it: " + terminal.Clip(r.Error, maxRefusal))
}

func readValues(body []byte) ([]float64, error) {
	var r reply
	if json.Unmarshal(body, &r) != nil || r.Status != "success" {
		return nil, errNotPrometheus
	}
	var series []struct{ Value point }
	var err error
	switch r.Data.ResultType {
	case "vector":
		err = json.Unmarshal(r.Data.Result, &series)
	case "scalar":
		series = make([]struct{ Value point }, 1)
		err = json.Unmarshal(r.Data.Result, &series[0].Value)
	case "matrix", "string":
		return nil, badQuery("it gives a " + r.Data.ResultType + ", where a number or an instant vector is needed")
	default:
		return nil, errNotPrometheus
	}
	if err != nil {
		return nil, errNotPrometheus
	}
	values := make([]float64, len(series))
	for i, one := range series {
		values[i], err = one.Value.number()
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (p point) number() (float64, error) {
	if len(p) == 0 {
		return 0, badQuery("it gives a histogram, where a number is needed")
	}
	var text string
	if len(p) != 2 || json.Unmarshal(p[1], &text) != nil {
		return 0, errNotPrometheus
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errNotPrometheus
	}
	return value, nil
}
