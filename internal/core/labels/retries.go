package labels

import (
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	labelRetries   = define("F5_n_RETRIES")
	labelHARetries = define("HAPROXY_n_RETRIES")
)

func readRetries(r *reader, l label, s *v1alpha1.Settings) {
	value, ok := r.word(l)
	if !ok {
		return
	}
	retries, err := strconv.ParseUint(value, 10, 31)
	if err != nil || retries > v1alpha1.MaxRetries {
		r.refuse(l, "is not a whole number from 0 to %d", v1alpha1.MaxRetries)
		return
	}
	s.Retries = new(int32(retries))
}
