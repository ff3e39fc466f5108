package marathonsim

import (
	"fmt"
	"html"
	"net/http"
)

// reply is an answer not yet sent, so that faults and the log can act on it.
// The body is in chunks because listings are made of cached ones.
type reply struct {
	status int
	header http.Header
	chunks [][]byte
}

func rawReply(status int, contentType string, chunks ...[]byte) *reply {
	return &reply{status: status, header: http.Header{"Content-Type": {contentType}}, chunks: chunks}
}

func jsonReply(status int, v any) *reply { return rawReply(status, "application/json", encode(v)) }

func textReply(status int, text string) *reply { return rawReply(status, "text/plain", []byte(text)) }

func htmlReply(status int, reason string) *reply {
	return rawReply(status, "text/html;charset=iso-8859-1", fmt.Appendf(nil,
		"<html>\n<head><title>Error %d</title></head>\n<body><h2>HTTP ERROR %[1]d</h2>\n<pre>%s</pre></body>\n</html>\n",
		status, html.EscapeString(reason)))
}

// listReply is {"key":[items]}.
func listReply(key string, items [][]byte) *reply {
	chunks := append(make([][]byte, 0, 2*len(items)+2), []byte(`{"`+key+`":[`))
	comma := []byte(",")
	for i, item := range items {
		if i > 0 {
			chunks = append(chunks, comma)
		}
		chunks = append(chunks, item)
	}
	return rawReply(http.StatusOK, "application/json", append(chunks, []byte("]}"))...)
}

func (r *reply) with(name, value string) *reply {
	r.header.Set(name, value)
	return r
}

func (r *reply) size() (n int) {
	for _, chunk := range r.chunks {
		n += len(chunk)
	}
	return n
}

// refusal is an error in Marathon's own form.
type refusal struct {
	status int
	body   object
}

func (r *refusal) Error() string { return fmt.Sprintf("%d %s", r.status, encode(r.body)) }

func (r *refusal) reply() *reply { return jsonReply(r.status, r.body) }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, object{"message": fmt.Sprintf(format, args...)}}
}

func unknownApp(id string) *refusal {
	return refuse(http.StatusNotFound, "App '%s' does not exist", id)
}

func unknownRoute() *reply { return refuse(http.StatusInternalServerError, "URI not found").reply() }

func unprocessable(message, path, problem string) *refusal {
	return &refusal{http.StatusUnprocessableEntity, object{
		"message": message,
		"details": []object{{"path": path, "errors": []string{problem}}},
	}}
}

func invalid(path, problem string) *refusal {
	return unprocessable("Object is not valid", path, problem)
}

// filterError is an error raised before a request reaches Marathon's resources.
func (c *Cluster) filterError(status int, reason string) *reply {
	if c.opts.Quirks.JSONFilterErrors {
		return refuse(status, "%s", reason).reply()
	}
	return htmlReply(status, reason)
}
