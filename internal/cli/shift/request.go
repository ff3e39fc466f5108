package shift

import (
	"errors"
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
}

// Flags are a Request as it was typed.
type Flags struct {
	Percent, Service, Family string
	NodePorts, Detach, Force bool
}

// Request goes by whether a flag was given, since an unset shell variable must not mean "change nothing".
func (f Flags) Request(given func(name string) bool) (req Request, err error) {
	req = Request{Detach: f.Detach, Force: f.Force}
	switch {
	case f.Detach && (given("kubernetes") || given("service")):
		return req, errors.New("--detach goes with neither --kubernetes nor --service")
	case !given("service") && (given("node-ports") || given("ip-family")):
		return req, errors.New("--node-ports and --ip-family need --service")
	case given("ip-family") && f.Family != "IPv4" && f.Family != "IPv6":
		return req, fmt.Errorf("--ip-family: %q must be IPv4 or IPv6", f.Family)
	}
	if given("kubernetes") {
		n, err := strconv.ParseInt(strings.TrimSuffix(f.Percent, "%"), 10, 32)
		if err != nil || n < 0 || n > 100 {
			return req, fmt.Errorf("--kubernetes: %q is not a whole percentage from 0 to 100", f.Percent)
		}
		req.Percent = new(int32(n))
	}
	if given("service") {
		req.Side, err = f.side()
	}
	return req, err
}

// side reads NAMESPACE/NAME, with an optional :PORT by name or number.
func (f Flags) side() (*v1alpha1.KubernetesSide, error) {
	path, port, hasPort := strings.Cut(f.Service, ":")
	namespace, name, _ := strings.Cut(path, "/")
	side := &v1alpha1.KubernetesSide{Namespace: namespace, Service: name, IPFamily: f.Family}
	if f.NodePorts {
		side.Target = v1alpha1.TargetNodePorts
	}
	faults := append(validation.IsDNS1123Label(namespace), validation.IsDNS1123Label(name)...)
	if hasPort {
		side.Port = new(intstr.Parse(port))
		if side.Port.Type == intstr.Int {
			faults = append(faults, validation.IsValidPortNum(side.Port.IntValue())...)
		} else {
			faults = append(faults, validation.IsDNS1123Label(port)...)
		}
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("--service: %q is not NAMESPACE/NAME:PORT, such as shop/web:http or shop/web:8080", f.Service)
	}
	return side, nil
}
