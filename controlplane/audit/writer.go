package audit

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"modernc.org/sqlite"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// writer is the one connection that changes the database. It talks to the driver
// itself, as database/sql would add a pool and several locks to every call.
type writer struct {
	conn       driver.Conn
	statements map[string]driver.Stmt
	arguments  []driver.NamedValue
}

func openWriter(dir home.Dir) (*writer, error) {
	_, _ = sqlite.Fdatasync(true) // where there is none, fsync does the job
	conn, err := new(sqlite.Driver).Open(databaseURI(dir.Join(databaseFile), forWriting))
	if err != nil {
		return nil, classify(err)
	}
	w := &writer{conn: conn, statements: map[string]driver.Stmt{}}
	// SQLite ignores a pragma that it cannot apply, and durability rests on these.
	for pragma, want := range map[string]driver.Value{"journal_mode = wal": "wal", "synchronous": int64(1), "wal_autocheckpoint": int64(0)} {
		got, err := w.query("PRAGMA " + pragma)
		if err == nil && got[0] != want {
			err = fmt.Errorf("SQLite answers %v to PRAGMA %s; AgentGate's home must be on a local file system", got[0], pragma)
		}
		if err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	return w, nil
}

func (w *writer) prepared(query string) (driver.Stmt, error) {
	if statement := w.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := w.conn.Prepare(query)
	if err != nil {
		return nil, classify(err)
	}
	w.statements[query] = statement
	return statement, nil
}

func (w *writer) exec(query string, arguments ...driver.Value) error {
	statement, err := w.prepared(query)
	if err != nil {
		return err
	}
	w.arguments = w.arguments[:0]
	for i, value := range arguments {
		w.arguments = append(w.arguments, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	if _, err = statement.(driver.StmtExecContext).ExecContext(context.Background(), w.arguments); err != nil {
		return classify(err)
	}
	return nil
}

// query returns the first row of a statement.
func (w *writer) query(query string) ([]driver.Value, error) {
	statement, err := w.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.(driver.StmtQueryContext).QueryContext(context.Background(), nil)
	if err != nil {
		return nil, classify(err)
	}
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	return values, classify(rows.Next(values))
}

// inserts holds, by their number, the statement that adds so many rows.
var inserts = func() (statements [9]string) {
	const values = "(?, ?, CAST(? AS TEXT))"
	for count := 1; count < len(statements); count++ {
		statements[count] = "INSERT INTO records VALUES " + values + strings.Repeat(", "+values, count-1)
	}
	return statements
}()

// insert commits all of the rows, or none. One statement is a transaction by itself.
func (w *writer) insert(rows []row) error {
	const most = len(inserts) - 1
	if len(rows) > most {
		return w.transact(func() error {
			for part := range slices.Chunk(rows, most) {
				if err := w.insert(part); err != nil {
					return err
				}
			}
			return nil
		})
	}
	values := make([]driver.Value, 0, 3*most)
	for i := range rows {
		values = append(values, int64(rows[i].id), rows[i].hash[:], rows[i].body)
	}
	return w.exec(inserts[len(rows)], values...)
}

// transact commits what change does, or none of it.
func (w *writer) transact(change func() error) error {
	if err := w.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := change()
	if err == nil {
		err = w.exec("COMMIT")
	}
	if err != nil {
		_ = w.exec("ROLLBACK") // after some errors SQLite has done it already
	}
	return err
}

func (w *writer) close() error {
	for _, statement := range w.statements {
		_ = statement.Close()
	}
	return w.conn.Close()
}
