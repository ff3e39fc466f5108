package cli

import (
	"strings"
	"testing"
)

func TestImportCommand(t *testing.T) {
	const guarded = "elb elb/testdata/shop.yaml --instance WebServer=192.0.2.11 --instance i-0a1=192.0.2.12 "
	const shop = guarded + "--allowed-source any "
	for _, c := range []struct {
		args, stdin    string
		stdout, stderr string
	}{
		{args: shop, stdout: "- external", stderr: "note: Resources.Shop.Properties.AvailabilityZones: ignored"},
		{args: shop + "--parameter WebPort=9000 --name-prefix a- -o json", stdout: `"name": "a-shop-80"`},
		{args: shop + "--partition mesos --bind-address 192.0.2.80%2", stdout: "partition: mesos"},
		{args: guarded, stderr: "SecurityGroups: limits who may connect"},
		{args: guarded + "--allowed-source 192.0.2.7/24", stdout: "- 192.0.2.0/24", stderr: "SecurityGroups: replaced"},
		{args: shop + "--allowed-source 192.0.2.0/24", stderr: "or any alone"},
		{args: guarded + "--allowed-source 192.0.2.0/25,192.0.2.128/25 --partition mesos --bind-address 192.0.2.80", stdout: "- 192.0.2.128/25"},
		{args: shop + "--partition mesos", stderr: "--partition needs --bind-address"},
		{args: shop + "--bind-address 192.0.2.80%2", stderr: "is not an IP address"},
		{args: shop + "--instance a=web.test", stderr: "is not the IP address of a host"},
		{args: shop + "--instance WebServer=192.0.2.13", stderr: "two values"},
		{args: shop + "--parameter WebPort", stderr: "takes NAME=VALUE"},
		{args: "elb elb/testdata/shop.yaml", stderr: `Resources.Shop.Properties.Instances[0]: the instance "WebServer" has no address`},
		{args: "elb -", stdin: strings.Repeat(" ", 1<<20+1), stderr: "limit of 1 MiB"},
		{args: "elb -", stderr: "the template is empty"},
		{args: "elb", stderr: "give one template"},
		{args: "", stderr: "pacer import elb"},
	} {
		var stdout, stderr strings.Builder
		code := Execute(t.Context(), Process{Args: strings.Fields("import " + c.args), Stdin: strings.NewReader(c.stdin), Stdout: &stdout, Stderr: &stderr})
		if fails := c.stdout == ""; (code != 0) != fails || (stdout.Len() == 0) != fails ||
			!strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%s: exit %d\nstdout: %s\nstderr: %s", c.args, code, &stdout, &stderr)
		}
	}
}
