package bounded

import "bytes"

// maxMarks keeps the parser to some hundreds of MiB. It builds a whole document before anyone can count its values.
const maxMarks = 1_000_000

// YAML refuses text that may have too many values, going by the marks that can begin one.
func YAML(text []byte) error {
	marks := 0
	for _, mark := range []string{",", "[", "{", ": ", ":\n", ":\t", "- ", "-\n", "-\t", "? ", "?\n", "?\t"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxMarks {
		return broken("it has more than the limit of %d keys, list items and commas", maxMarks)
	}
	return nil
}
