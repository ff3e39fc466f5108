package v1alpha1

// RequestedByAnnotation names who last changed a Rollout's spec.
// The embedded store sets it for a named token, whatever the client sends.
const RequestedByAnnotation = "pacer.dev/requested-by"

// TokenRequester, and then a token's name, is how that annotation and the audit log name the token.
const TokenRequester = "token:"
