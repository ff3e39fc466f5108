package socket

import (
	"context"
	"slices"
	"strings"
)

// commandsPerLine keeps a line within HAProxy's buffer.
const commandsPerLine = 8

var inWord = strings.NewReplacer(`\`, `\\`, " ", `\ `, ";", `\;`)

// Map returns the entries of a map in the current worker, which refuses a file that it has not loaded.
func (c Client) Map(ctx context.Context, file string) (map[string]string, error) {
	reply, err := c.Send(ctx, "@1 show map "+inWord.Replace(file))
	if err != nil {
		return nil, err
	}
	entries := map[string]string{}
	for line := range strings.Lines(reply) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
		case len(fields) == 3 && strings.HasPrefix(fields[0], "0x"):
			entries[fields[1]] = fields[2]
		default:
			return nil, &Refusal{Reply: strings.TrimSpace(line)}
		}
	}
	return entries, nil
}

// ChangeMap takes a map from the entries that it has to those wanted. Keys and values must be generated names.
func (c Client) ChangeMap(ctx context.Context, file string, have, want map[string]string) error {
	file = inWord.Replace(file)
	var commands []string
	for key, value := range want {
		if old, ok := have[key]; !ok {
			commands = append(commands, "add map "+file+" "+key+" "+value)
		} else if old != value {
			commands = append(commands, "set map "+file+" "+key+" "+value)
		}
	}
	for key := range have {
		if _, ok := want[key]; !ok {
			commands = append(commands, "del map "+file+" "+inWord.Replace(key))
		}
	}
	for line := range slices.Chunk(commands, commandsPerLine) {
		if err := c.Run(ctx, line...); err != nil {
			return err
		}
	}
	return nil
}
