// Package marathon reads apps and pods from Marathon and follows their changes. It changes nothing there:
// internal/marathonwriter does, at the endpoint that Client.ForWrite picks.
//
// Client logs in, and reads from an endpoint that is of the right cluster and is not behind.
// Resolver gives agents their addresses. Source joins them to a controller: it keeps a cache
// of every app, reads an app again for each event about it, lists all apps at intervals, and
// queues the keys of the groups that changed. A pod is kept as an app is, but listed apart, so that
// a failure to read pods holds up no app.
package marathon
