package gitops

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
)

func TestPruneDeletesOnlyWhatItsFolderHadAndNothingNeeds(t *testing.T) {
	estate := &find.Estate{}
	add := func(name, folder string, edit func(*v1alpha1.LoadBalancerServiceSpec)) {
		obj := v1alpha1.LoadBalancerService{}
		obj.Name, obj.Annotations = name, map[string]string{folderAnnotation: markOf(folder, name)}
		obj.Spec.Declared = &v1alpha1.Settings{Name: name}
		if edit != nil {
			edit(&obj.Spec)
		}
		estate.Services = append(estate.Services, obj)
	}
	add("filed", "ours", nil)
	add("new", "", nil)
	add("removed", "ours", nil)
	add("by-hand", "", nil)
	add("theirs", "another", nil)
	add("paused", "ours", func(spec *v1alpha1.LoadBalancerServiceSpec) { spec.Paused = true })
	add("web-0-0123456789", "ours", func(spec *v1alpha1.LoadBalancerServiceSpec) {
		spec.Source, spec.Generated = &v1alpha1.Source{Group: "/web"}, spec.Declared
	})
	add("moved-0-0123456789", "ours", func(spec *v1alpha1.LoadBalancerServiceSpec) {
		spec.Source, spec.Generated = &v1alpha1.Source{Group: "/moved"}, spec.Declared
		spec.SetSide(&v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: 100}, true)
	})
	estate.Services[len(estate.Services)-1].Status.Source = &v1alpha1.SourceStatus{Gone: true}
	add("held-0-0123456789", "ours", nil)
	estate.Services[len(estate.Services)-1].Status.Source = &v1alpha1.SourceStatus{Held: true}
	copied := *estate.Services[0].DeepCopy()
	copied.Name = "copy-of-filed"
	estate.Services = append(estate.Services, copied)
	folder := &Folder{files: map[string]*File{"filed": {}, "new": {}}}

	p := folder.planPruning(estate, "ours")
	if len(p.gone) != 1 || p.gone[0].Name != "removed" || len(p.unmarked) != 1 || p.unmarked[0].Name != "new" || len(p.kept) != 4 {
		t.Errorf("got %+v", p)
	}
	if err := p.check(); err != nil {
		t.Error(err)
	}
	if (&Folder{}).planPruning(estate, "theirs").check() != nil || (&Folder{}).planPruning(estate, "another").check() == nil {
		t.Error("only a folder that has lost all its files is to be refused")
	}
	for i := range 2 {
		add(fmt.Sprint("more", i), "ours", nil)
	}
	if folder.planPruning(estate, "ours").check() == nil {
		t.Error("a third of the folder's services would go unasked")
	}
}
