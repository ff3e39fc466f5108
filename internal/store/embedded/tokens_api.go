package embedded

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
)

const maxGrantBytes = 16 << 10

// tokenAPI serves pacer token. The authorizer lets only the local kubeconfig through to it.
type tokenAPI struct {
	tokens *tokens
	// remote is nil without --store-listen.
	remote *remote
	trail  trail
}

func (a tokenAPI) install(server *genericapiserver.GenericAPIServer) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+store.TokensPath, func(w http.ResponseWriter, _ *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, a.tokens.list(), w)
	})
	mux.HandleFunc("POST "+store.TokensPath, a.create)
	mux.HandleFunc("DELETE "+store.TokensPath+"/{name}", a.revoke)
	server.Handler.NonGoRestfulMux.UnlistedHandle(store.TokensPath, mux)
	server.Handler.NonGoRestfulMux.UnlistedHandlePrefix(store.TokensPath+"/", mux)
}

func (a tokenAPI) create(w http.ResponseWriter, r *http.Request) {
	var grant rights.Grant
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxGrantBytes))
	decoder.DisallowUnknownFields() // A limit that is not understood must not be dropped.
	err := decoder.Decode(&grant)
	if err == nil {
		err = grant.Check()
	}
	if err == nil && a.remote == nil && (!a.tokens.forPage || grant.Role != rights.Viewer) {
		err = errors.New("a named token works only at --store-listen, which this pacer was started without; " +
			"a viewer's also works on a page with --ui-tls-cert")
	}
	if err != nil {
		writeFailure(w, http.StatusBadRequest, err)
		return
	}
	secret, err := a.tokens.create(grant)
	if err != nil {
		writeTokenFailure(w, err)
		return
	}
	change := balancer.Change{Action: balancer.Create, Kind: "token", Name: grant.Name}
	change.AddField("role", "", string(grant.Role))
	change.AddField("prefix", "", strings.Join(grant.Prefixes, ","))
	a.trail.record(audit.Entry{Change: change, Who: adminUser, Why: "pacer token create", Result: audit.Done})

	if a.remote == nil {
		responsewriters.WriteRawJSON(http.StatusCreated, store.IssuedToken{Secret: secret}, w)
		return
	}
	user := kubeconfigName
	if grant.Role == rights.Member {
		user = store.MemberUser + grant.Name
	}
	kubeconfig, err := a.remote.access.kubeconfig(a.remote.address, a.remote.namespace, user, secret)
	if err != nil {
		writeTokenFailure(w, err)
		return
	}
	responsewriters.WriteRawJSON(http.StatusCreated, store.IssuedToken{Kubeconfig: string(kubeconfig)}, w)
}

func (a tokenAPI) revoke(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if err := a.tokens.remove(name); err != nil {
		writeTokenFailure(w, err)
		return
	}
	change := balancer.Change{Action: balancer.Delete, Kind: "token", Name: name}
	a.trail.record(audit.Entry{Change: change, Who: adminUser, Why: "pacer token revoke", Result: audit.Done})
	w.WriteHeader(http.StatusNoContent)
}

// writeTokenFailure never answers 404, by which a client knows a store that has no tokens.
func writeTokenFailure(w http.ResponseWriter, err error) {
	code := http.StatusInternalServerError
	if errors.Is(err, errTokenExists) || errors.Is(err, errNoSuchToken) || errors.Is(err, errTooManyTokens) {
		code = http.StatusConflict
	}
	writeFailure(w, code, err)
}

// writeFailure answers in the form whose message Kubernetes' clients show.
func writeFailure(w http.ResponseWriter, code int, err error) {
	responsewriters.WriteRawJSON(code, metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Message: err.Error(),
		Reason: metav1.StatusReason(strings.ReplaceAll(http.StatusText(code), " ", "")),
	}, w)
}
