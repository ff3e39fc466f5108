package deploy

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const web = "{\n  \"id\": \"shop/web\",\n  \"instances\": 2,\n  \"env\": {\"CITY\": \"Zürich\"},\n  \"notModelled\": 9007199254740993\n}\n"

func TestAnAppIsKeptWholeHoweverItWasSaved(t *testing.T) {
	const whole = `{"env":{"CITY":"Zürich"},"id":"shop/web","instances":2,"notModelled":9007199254740993}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(web)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": web, "BOM": "\ufeff" + web, "CRLF": strings.ReplaceAll(web, "\n", "\r\n"), "UTF-16": wide, "Marathon's reply": `{"app":` + web + "}",
	} {
		app, err := ReadApp("-", strings.NewReader(text))
		if err != nil || string(app.JSON) != whole || app.ID != "/shop/web" {
			t.Errorf("%s: got %+v, %v", name, app, err)
		}
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(web, old, with, 1) }
	for want, text := range map[string]string{
		": it is empty":                    " \n",
		":4: bad JSON":                     edit("2,", "2"),
		":7: bad JSON":                     web + web,
		":3: bad JSON":                     web[:30],
		":2: the app id":                   edit("shop/web", "Shop Web"),
		":1: the app definition has no id": edit(`"id"`, `"name"`),
		":3: instances":                    edit("2,", "-2,"),
		":4: labels must be a mapping":     edit(`"env": {"CITY": "Zürich"}`, `"labels": ["a"]`),
		`:5: "env" is there twice`:         edit("notModelled", "env"),
		":4: the text is not UTF-8":        edit("ü", "\xfc"),
		":5: this is a group":              edit("notModelled", "apps"),
		":2: expected one app":             "\n[" + web + "]",
		": larger than the limit":          strings.Repeat(" ", 2<<20),
	} {
		if _, err := ReadApp("-", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "standard input"+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnUnknownFieldIsWarnedOfWithItsLine(t *testing.T) {
	app, err := ReadApp("-", strings.NewReader(web))
	if err != nil || len(app.Warnings) != 1 || !strings.Contains(app.Warnings[0].Error(), `standard input:5: "notModelled" is not a known field`) {
		t.Errorf("got %+v, %v", app, err)
	}
}
