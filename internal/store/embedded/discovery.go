package embedded

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/component-base/compatibility"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// installDiscovery adds the paths that kubectl needs, and that other parts of a cluster would serve.
func installDiscovery(server *genericapiserver.GenericAPIServer) {
	ours := metav1.GroupVersionForDiscovery{GroupVersion: v1alpha1.GroupVersion.String(), Version: v1alpha1.GroupVersion.Version}
	server.DiscoveryGroupManager.AddGroup(metav1.APIGroup{
		Name: v1alpha1.GroupVersion.Group, Versions: []metav1.GroupVersionForDiscovery{ours}, PreferredVersion: ours,
	})
	groups := aggregated.WrapAggregatedDiscoveryToHandler(server.DiscoveryGroupManager, server.AggregatedDiscoveryGroupManager, nil)
	server.Handler.GoRestfulContainer.Add(groups.GenerateWebService("/apis", metav1.APIGroupList{}))

	core := coreAPI()
	server.Handler.NonGoRestfulMux.Handle("/api", core)
	server.Handler.NonGoRestfulMux.HandlePrefix("/api/", core)
}

// coreAPI is the least of Kubernetes' own API. Without it kubectl cannot apply a file of kind List,
// and reports a missing object as a missing namespace. Here every namespace exists.
func coreAPI() http.Handler {
	namespaces := metav1.APIResource{Name: "namespaces", SingularName: "namespace", Kind: "Namespace", Verbs: metav1.Verbs{"get"}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api", func(w http.ResponseWriter, _ *http.Request) {
		versions := metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}
		responsewriters.WriteRawJSON(http.StatusOK, versions, w)
	})
	mux.HandleFunc("GET /api/v1", func(w http.ResponseWriter, _ *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{Kind: "APIResourceList"}, GroupVersion: "v1",
			APIResources: []metav1.APIResource{namespaces},
		}, w)
	})
	mux.HandleFunc("GET /api/v1/namespaces/{name}", func(w http.ResponseWriter, r *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: r.PathValue("name")},
		}, w)
	})
	return mux
}

// releasedVersion replaces the placeholder that only Kubernetes' own build fills in, and that kubectl cannot parse.
type releasedVersion struct{ compatibility.EffectiveVersion }

func (v releasedVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	info.GitVersion, info.GitCommit = "v"+info.Major+"."+info.Minor+".0+pacer", ""
	return info
}
