package strategy

import "testing"

func TestWhatMarathonRespellsIsNoChange(t *testing.T) {
	const (
		resident = `"unreachableStrategy":"disabled","residency":{"relaunchEscalationTimeoutSeconds":3600,"taskLostBehavior":"WAIT_FOREVER"},
			"container":{"type":"MESOS","volumes":[{"containerPath":"data","persistent":{"type":"root","size":1,"constraints":[]}}]},`
		user    = `"container":{"docker":{"image":"a","network":"USER","portMappings":[{"containerPort":80}]}}`
		overlay = `"networks":[{"mode":"container","name":"dcos"}],"container":{"docker":{"image":"a"},"portMappings":[{"containerPort":80}]}`
	)
	for _, c := range []struct {
		written, shown string
		same           bool
	}{
		{persistent, resident + upgrade(0.5, 0), true},
		{persistent, resident + upgrade(0, 0), false},
		{persistent + `,"upgradeStrategy":{"minimumHealthCapacity":0}`, resident + upgrade(0, 0), true},
		{persistent + `,"upgradeStrategy":{"minimumHealthCapacity":1}`, resident + upgrade(0, 0), false},
		{`"constraints":[["hostname","UNIQUE"]]`, `"constraints":[["hostname","UNIQUE",""]]`, true},
		{`"constraints":[["rack","MAX_PER",2],["a","UNIQUE"]]`, `"constraints":[["a","UNIQUE"],["rack","MAX_PER","2"]]`, true},
		{`"constraints":[["rack","MAX_PER",2]]`, `"constraints":[["rack","MAX_PER","3"]]`, false},
		{`"dependencies":["db","../auth"]`, `"dependencies":["/auth","/shop/db"]`, true},
		{`"dependencies":["db"]`, `"dependencies":["/db"]`, false},
		{`"acceptedResourceRoles":["slave_public","*"]`, `"acceptedResourceRoles":["*","slave_public"]`, true},
		{`"container":{"volumes":[{"external":{"name":"a"}}]}`, `"container":{"volumes":[{"external":{"name":"a","shared":false}}]}`, true},
		{user, overlay, true},
		{user + `,"ipAddress":{"networkName":"dcos"}`, overlay, true},
		{user + `,"ipAddress":{"networkName":"other"}`, overlay, false},
		{`"cmd":"a"`, `"cmd":"a","ipAddress":{"groups":[]}`, false},
		{`"networks":[{"mode":"container"}]`, `"networks":[{"mode":"container","name":"dcos"}]`, true},
		{`"cmd":"a"`, `"cmd":"a","networks":[{"mode":"container","name":"dcos"}]`, false},
	} {
		if parsed(t, `{"id":"shop/web",`+c.written+"}").RunsAs(parsed(t, `{"id":"/shop/web",`+c.shown+"}")) != c.same {
			t.Errorf("%s as %s: want %t", c.written, c.shown, c.same)
		}
	}
}
