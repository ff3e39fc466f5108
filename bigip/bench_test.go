package bigip

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// BenchmarkOneTaskOfThousands is the driver's share of a replaced task, from the stored object to the report.
func BenchmarkOneTaskOfThousands(b *testing.B) {
	r := newRig(b, bigipsim.Quirks{})
	obj := service("a", "10.9.0.1", 80)
	set := &obj.Spec.MemberSets[0]
	for i := range 5000 {
		address := fmt.Sprint("10.1.0.", 1+i*7%200)
		set.Members = append(set.Members, v1alpha1.Member{Address: address, Port: int32(1000 + i), TaskID: fmt.Sprint("a.", i)})
	}
	r.apply(obj)
	b.ReportAllocs()
	for b.Loop() {
		set.Members[0].Port++
		r.apply(obj)
	}
}
