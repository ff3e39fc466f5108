package notify

import (
	"strings"
	"testing"
)

func TestAURLInPlaceOfItsFileIsNotShown(t *testing.T) {
	_, err := Webhook{File: "http://127.0.0.1/services/hunter"}.Address()
	if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), "must name a file") {
		t.Errorf("the error is %v", err)
	}
}
