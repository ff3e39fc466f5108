package bounded

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestJSONIsRefusedPastALimit(t *testing.T) {
	for text, want := range map[string]string{
		`[{},{},{}]`:                      "<nil>",
		`{"a":"{{{{,,,,[[\"{{{{"}`:        "<nil>",
		`{"a":1,"b":2,"c":3,"d":4,"e":5}`: "<nil>",
		`[{},{},{},{}]`:                   "it has more than the limit of 3 JSON objects or list items",
		`{"a":[null,null,null,null,0]}`:   "it has more than the limit of 3 JSON objects or list items",
		strings.Repeat("[", 10_001):       "it is nested deeper than the limit of 10000",
		strings.Repeat(" ", 1<<20+1):      "it is larger than the limit of 1 MiB",
	} {
		_, err := io.ReadAll(&JSON{Source: iotest.HalfReader(strings.NewReader(text)), Whole: Size{Name: "it", Bytes: 1 << 20, Objects: 3}})
		if got := fmt.Sprint(err); got != want {
			t.Errorf("%.40s: got %s, want %s", text, got, want)
		}
	}
}
