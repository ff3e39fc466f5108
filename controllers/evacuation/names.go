package evacuation

import "github.com/pacer-lb/pacer/internal/core/clearing"

// ObjectName names the Evacuation of a host.
var ObjectName = clearing.ObjectName
