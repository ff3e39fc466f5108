package v1alpha1

// RequestedByAnnotation names who last changed a Rollout's spec.
// The embedded store sets it for a named token, whatever the client sends.
const RequestedByAnnotation = "pacer.dev/requested-by"

// TokenRequester comes before a token's name in that annotation and in the audit log.
const TokenRequester = "token:"

// The embedded store keeps in these who last changed a Rollout's definition, and its request, whatever the client sends.
const (
	DefinitionByAnnotation = "pacer.dev/definition-by"
	RequestByAnnotation    = "pacer.dev/request-by"
)

// RecordAnnotations tell of an object's past. They belong to no file and to no backup.
var RecordAnnotations = []string{ChangesAnnotation, DefinitionByAnnotation, RequestByAnnotation}
