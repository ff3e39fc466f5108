package logging

import (
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// escaping keeps users' text from forging a line of the log, or steering the terminal that shows it.
type escaping struct {
	zapcore.Encoder
	// bareMessage says that the encoder writes the message as it is.
	bareMessage bool
}

func (e escaping) Clone() zapcore.Encoder { return escaping{e.Encoder.Clone(), e.bareMessage} }

func (e escaping) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	if e.bareMessage {
		entry.Message = terminal.Escape(entry.Message)
	}
	line, err := e.Encoder.EncodeEntry(entry, fields)
	if err != nil {
		return nil, err
	}
	if escaped := terminal.EscapeJSON(line.Bytes()); len(escaped) != line.Len() {
		line.Reset()
		line.AppendBytes(escaped)
	}
	return line, nil
}
