package bigipsim

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	transactionPath    = "mgmt/tm/transaction"
	transactionTimeout = 120 * time.Second
)

type transaction struct {
	id           int64
	user         *user
	touched      time.Time
	state        string
	failure      string
	validateOnly bool
	commands     []*call
}

func (x *transaction) expired() bool { return time.Since(x.touched) > transactionTimeout }

func (d *Device) renderTransaction(x *transaction, state string) []byte {
	failure := x.failure
	if state != "FAILED" {
		failure = ""
	}
	return fmt.Appendf(nil, `{"transId":%d,"state":%q,"timeoutSeconds":120,"asyncExecution":false,"validateOnly":%t,`+
		`"executionTimeout":300,"executionTime":0,"failureReason":%s,"kind":"tm:transactionstate","selfLink":%q}`,
		x.id, state, x.validateOnly, quote(failure), d.url(fmt.Sprint("transaction/", x.id)))
}

func (d *Device) transaction(id string, u *user) (*transaction, error) {
	n, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return nil, invalid("Missing transaction ID for this call.").withStatus(http.StatusNotFound)
	}
	x := d.transactions[n]
	if x == nil || x.expired() || x.user != u {
		return nil, invalid("Transaction %d was not found.", n).withStatus(http.StatusNotFound)
	}
	return x, nil
}

func (d *Device) renderCommand(x *transaction, i int) []byte {
	c := x.commands[i]
	return fmt.Appendf(nil, `{"method":%q,"uri":%s,"body":%s,"evalOrder":%d,"commandId":%[4]d,"kind":"tm:transaction:commandsstate","selfLink":%q}`,
		c.method, quote("https://localhost/"+c.path), encode(c.body), i+1, d.url(fmt.Sprintf("transaction/%d/commands/%d", x.id, i+1)))
}

// enqueue checks nothing about the command: its errors come with the commit.
func (d *Device) enqueue(id string, c *call) ([]byte, error) {
	if c.method == http.MethodGet {
		return d.dispatch(c)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	x, err := d.transaction(id, c.user)
	if err != nil {
		return nil, err
	}
	if x.state != "STARTED" {
		return nil, invalid("Transaction %d is %s.", x.id, x.state)
	}
	x.commands, x.touched = append(x.commands, c), time.Now()
	return d.renderCommand(x, len(x.commands)-1), nil
}

func (d *Device) readTransaction(c *call) ([]byte, error) {
	id, commands := strings.CutSuffix(strings.TrimPrefix(c.path, transactionPath+"/"), "/commands")
	x, err := d.transaction(id, c.user)
	if err != nil {
		return nil, err
	}
	if !commands {
		return d.renderTransaction(x, x.state), nil
	}
	w := d.writerFor(c)
	return w.collection("tm:transaction:commands", "transaction/"+id+"/commands", nil, len(x.commands), func(i int) {
		w.comma()
		w.buf = append(w.buf, d.renderCommand(x, i)...)
	}), nil
}

func (t *tx) writeTransaction(c *call) (reply, error) {
	if c.path == transactionPath && c.method == http.MethodPost {
		if t.lastID++; t.lastID%256 == 0 {
			maps.DeleteFunc(t.transactions, func(_ int64, x *transaction) bool { return x.expired() })
		}
		x := &transaction{id: t.lastID, user: c.user, touched: time.Now(), state: "STARTED"}
		t.transactions[x.id] = x
		return fixed(t.renderTransaction(x, x.state)), nil
	}
	x, err := t.transaction(strings.TrimPrefix(c.path, transactionPath+"/"), c.user)
	switch {
	case err != nil:
		return nil, err
	case c.method == http.MethodDelete:
		delete(t.transactions, x.id)
		return fixed(nil), nil
	case c.method == http.MethodPost:
		return nil, badMethod(c)
	case c.body.text("state") != "VALIDATING":
		return nil, badValue("state", quote(c.body.text("state")))
	case x.state != "STARTED":
		return nil, invalid("Transaction %d is %s.", x.id, x.state)
	}
	if x.validateOnly, err = decode[bool](c.body, "validateOnly"); err != nil {
		return nil, err
	}
	return t.commitTransaction(x)
}

func (t *tx) commitTransaction(x *transaction) (reply, error) {
	err := t.runCommands(x.commands)
	if err != nil || x.validateOnly {
		t.rollback()
	}
	state := "COMPLETED"
	if err != nil {
		state, x.failure = "FAILED", asError(err).Message
	}
	if err != nil || !x.validateOnly {
		x.state, x.commands = state, nil
	}
	switch {
	case t.quirks.SlowCommit && !x.validateOnly:
		state = "VALIDATING"
	case err != nil:
		failed := &Error{Status: http.StatusBadRequest, Message: "transaction failed:" + x.failure, apiError: 2}
		if t.quirks.CommitStatusFollowsCause {
			failed.Status = asError(err).Status
		}
		return nil, failed
	}
	return fixed(t.renderTransaction(x, state)), nil
}

func (t *tx) runCommands(commands []*call) error {
	if len(commands) == 0 {
		return invalid("there is no command to commit in the transaction")
	}
	t.released = map[key]key{}
	for _, c := range commands {
		_, err := t.writeObject(c)
		if err == nil && !t.quirks.TransactionChecksAtEnd {
			err = t.verify()
		}
		if err != nil {
			return err
		}
	}
	return t.verify()
}
