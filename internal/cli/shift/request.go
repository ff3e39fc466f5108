package shift

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Request is what to change. The zero value changes nothing.
type Request struct {
	// Percent is the share for Kubernetes.
	Percent *int32
	// Side names a Service to attach. Its percent is ignored.
	Side *v1alpha1.KubernetesSide
	// Detach takes the Kubernetes side away.
	Detach bool
	// Force skips the check that the side which gains traffic can take it.
	Force bool
	// Wait waits for the devices to give the wanted split.
	Wait bool
}

// ParsePercent reads 25 or 25%.
func ParsePercent(text string) (int32, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, "%"), 10, 32)
	if err != nil || n < 0 || n > 100 {
		return 0, fmt.Errorf("%q is not a whole percentage from 0 to 100", text)
	}
	return int32(n), nil
}

// ParseService reads NAMESPACE/NAME, with an optional :PORT by name or number.
func ParseService(text string) (*v1alpha1.KubernetesSide, error) {
	path, port, hasPort := strings.Cut(text, ":")
	namespace, name, _ := strings.Cut(path, "/")
	side := &v1alpha1.KubernetesSide{Namespace: namespace, Service: name}
	faults := append(validation.IsDNS1123Label(namespace), validation.IsDNS1123Label(name)...)
	if hasPort {
		if side.Port = new(intstr.Parse(port)); side.Port.Type == intstr.Int {
			faults = append(faults, validation.IsValidPortNum(side.Port.IntValue())...)
		} else {
			faults = append(faults, validation.IsDNS1123Label(port)...)
		}
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("%q is not NAMESPACE/NAME:PORT, such as shop/web:http or shop/web:8080", text)
	}
	return side, nil
}
