// Package crd carries the generated CRDs into the binary.
package crd

import "embed"

// Files holds one YAML file for each kind.
//
//go:embed pacer.dev_*.yaml
var Files embed.FS
