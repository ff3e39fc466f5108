// Package textfile reads the files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SmallLimit is the size limit for secrets, certificates and settings files.
const SmallLimit = 1 << 20

// Read returns a file as UTF-8 with LF line ends. It refuses more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s: %w", path, tooLarge(limit))
	}
	text, err := Decode(f, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadArgument is Read for a command's argument, where "-" means stdin. It also returns what errors should call the file.
func ReadArgument(path string, stdin io.Reader, limit int64) (name string, text []byte, err error) {
	if path != "-" {
		text, err = Read(path, limit)
		return path, text, err
	}
	if text, err = Decode(stdin, limit); err != nil {
		err = fmt.Errorf("standard input: %w", err)
	}
	return "standard input", text, err
}

// Decode is Read for a stream.
func Decode(r io.Reader, limit int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, tooLarge(limit)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), err
}

// Secret returns the first line of a file, which may hold spaces but may not be empty.
func Secret(path string) (string, error) {
	text, err := Read(path, SmallLimit)
	if err != nil {
		return "", err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	if line == "" {
		return "", fmt.Errorf("%s: the first line is empty", path)
	}
	return line, nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("larger than the limit of %d MiB", limit>>20)
}
