// Package textfile reads the files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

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
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// CheckUTF8 finds the first line that a parser would garble. A NUL counts, as the sign of UTF-16 with no BOM.
func CheckUTF8(text []byte) (line int, err error) {
	for each := range bytes.Lines(text) {
		if line++; !utf8.Valid(each) || bytes.IndexByte(each, 0) >= 0 {
			return line, errors.New("the text is not UTF-8; save the file as UTF-8")
		}
	}
	return 0, nil
}

// Secret returns the first line of a file, which may hold spaces but may not be empty.
func Secret(path string) (string, error) {
	text, err := Read(path, SmallLimit)
	if err != nil {
		return "", err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	line = strings.TrimSuffix(line, "\r")
	if line == "" {
		return "", fmt.Errorf("%s: the first line is empty", path)
	}
	return line, nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("larger than the limit of %d MiB", limit>>20)
}
