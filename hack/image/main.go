// Command image builds pacer's OCI images from its binaries and Debian's packages, and pushes them.
// It needs no container engine and no base image. `make image` and `make image-push` run it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	var r release
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	flags.StringVar(&r.dir, "dir", "dist/images", "`directory` with an OCI layout for each image")
	flags.StringVar(&r.version, "version", "dev", "the images' `tag`")
	flags.StringVar(&r.revision, "revision", "", "the `commit` that was built")
	flags.StringVar(&r.binaries, "binaries", "", "`prefix` that, with an architecture, names pacer's binary")
	flags.StringVar(&r.packages, "packages", "", "`directory` with a folder of Debian's packages for each architecture")
	architectures := flags.String("architectures", "", "`names` as Go and Debian have them, separated by spaces")
	epoch := flags.Int64("epoch", 0, "when the images were made, in `seconds` since 1970")
	registry := flags.String("registry", "", "`host/path` under which to push")
	if err := flags.Parse(args); err != nil {
		return err
	}
	r.architectures, r.time = strings.Fields(*architectures), time.Unix(*epoch, 0).UTC()

	switch flags.Arg(0) {
	case "build":
		return r.build()
	case "push":
		return r.push(*registry)
	}
	return errors.New("usage: image [flags] build|push")
}
