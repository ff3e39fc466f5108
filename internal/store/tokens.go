package store

import (
	"time"

	"github.com/pacer-lb/pacer/internal/core/rights"
)

// TokensPath is where the embedded store lists (GET) and makes (POST) named tokens. DELETE below it revokes one.
const TokensPath = "/pacer/tokens"

// Token describes a named token. It does not hold the secret.
type Token struct {
	rights.Grant
	Created time.Time `json:"created"`
}

// IssuedToken is the reply to a POST, and the only place where the secret ever is.
type IssuedToken struct {
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Secret stands in for the kubeconfig if the store is closed to other hosts, so that only the page takes the token.
	Secret string `json:"secret,omitempty"`
}
