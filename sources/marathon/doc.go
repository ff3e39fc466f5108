// Package marathon reads apps from Marathon and follows their changes. It never writes.
//
// Client is the wire: credentials, failover and redirects. Resolver gives agents their
// addresses. Source joins them to a controller: it keeps a cache of every app, reads an
// app again for each event about it, lists all apps at intervals, and queues the keys of
// the groups that changed.
package marathon
