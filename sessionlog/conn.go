package sessionlog

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net/url"

	"github.com/mattn/go-sqlite3"
)

// A conn is one SQLite connection with its prepared statements, for one goroutine
// at a time. It stands on the driver and not on database/sql because a pool would
// lose pragmas and transactions, and because scanning costs more than the query.
type conn struct {
	path       string
	raw        driver.Conn
	statements map[string]driver.Stmt
}

// connect opens path with the given URI parameters.
func connect(path, parameters string) (*conn, error) {
	if errNoCgo != nil {
		return nil, errNoCgo
	}
	countConnection(path, 1)
	parameters += "&_mutex=no" // SQLite would lock the connection for each value read or bound
	raw, err := new(sqlite3.SQLiteDriver).Open(fileURI(path, parameters))
	if err != nil {
		countConnection(path, -1)
		return nil, err
	}
	return &conn{path: path, raw: raw, statements: map[string]driver.Stmt{}}, nil
}

// fileURI has the prefix without which the driver drops mode and immutable in silence.
func fileURI(path, parameters string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + parameters
}

var errClosed = errors.New("the session is closed")

func (c *conn) close() error {
	if c == nil || c.statements == nil {
		return nil
	}
	for _, statement := range c.statements {
		_ = statement.Close() // only repeats the statement's last error
	}
	c.statements = nil
	defer countConnection(c.path, -1)
	return c.raw.Close()
}

func (c *conn) prepare(query string) (statement driver.Stmt, err error) {
	if c.statements == nil {
		return nil, errClosed
	}
	statement, ok := c.statements[query]
	if !ok {
		if statement, err = c.raw.Prepare(query); err == nil {
			c.statements[query] = statement
		}
	}
	return statement, err
}

// script runs several statements that take no arguments.
func (c *conn) script(statements string) error {
	_, err := c.raw.(driver.ExecerContext).ExecContext(context.Background(), statements, nil)
	return err
}

// exec runs one statement. Arguments are int64, string, []byte or nil.
func (c *conn) exec(query string, args ...any) error {
	return c.execBound(query, ordinals(args))
}

// execBound leaves NULL every parameter that args does not name.
func (c *conn) execBound(query string, args []driver.NamedValue) error {
	_, err := c.resultOf(query, args)
	return err
}

// insert runs a statement that adds one row, and returns that row's id.
func (c *conn) insert(query string, args ...any) (int64, error) {
	result, err := c.resultOf(query, ordinals(args))
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (c *conn) resultOf(query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtExecContext).ExecContext(context.Background(), args)
}

// query calls each for every row, until it returns false. The row is reused.
func (c *conn) query(query string, each func(row) bool, args ...any) (err error) {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.(driver.StmtQueryContext).QueryContext(context.Background(), ordinals(args))
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // only repeats the error of Next
	for values := make(row, len(rows.Columns())); ; {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !each(values) {
			return err
		}
	}
}

// number returns the first column of the first row, or absent if that is NULL or there is none.
func (c *conn) number(absent int64, query string, args ...any) (int64, error) {
	err := c.query(query, func(r row) bool {
		if r[0] != nil {
			absent = r.int(0)
		}
		return false
	}, args...)
	return absent, err
}

// countTables returns 1 if the database has a table of that name.
func (c *conn) countTables(name string) (int64, error) {
	return c.number(0, "SELECT count(*) FROM sqlite_schema WHERE name = ?", name)
}

// transact runs fn holding the database's write lock.
func (c *conn) transact(fn func() error) error {
	if err := c.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := fn()
	if err == nil {
		err = c.exec("COMMIT")
	}
	if err != nil {
		_ = c.exec("ROLLBACK") // after some errors SQLite has rolled back by itself
	}
	return err
}

// atOneMoment runs fn, which only reads, without seeing what others commit meanwhile.
func (c *conn) atOneMoment(fn func() error) error {
	if err := c.exec("BEGIN"); err != nil {
		return err
	}
	defer c.exec("ROLLBACK") //nolint:errcheck // after some errors SQLite has rolled back by itself
	return fn()
}

func ordinals(args []any) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}

// A row reads NULL, and a value of another type, as the zero value.
type row []driver.Value

func (r row) int(i int) int64 {
	n, _ := r[i].(int64)
	return n
}

func (r row) text(i int) string {
	s, _ := r[i].(string)
	return s
}

func (r row) bytes(i int) []byte {
	if s, ok := r[i].(string); ok {
		return []byte(s)
	}
	b, _ := r[i].([]byte)
	return b
}
