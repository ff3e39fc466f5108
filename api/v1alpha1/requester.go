package v1alpha1

// RequestedByAnnotation names who last changed a Rollout's spec.
// The embedded store sets it for a named token, whatever the client sends.
const RequestedByAnnotation = "pacer.dev/requested-by"

// TokenRequester comes before a token's name in that annotation and in the audit log.
const TokenRequester = "token:"
