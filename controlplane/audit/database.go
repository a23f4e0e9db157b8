package audit

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// The log's files in AgentGate's home.
const (
	databaseFile   = "audit.db"
	walFile        = databaseFile + "-wal"
	walIndexFile   = databaseFile + "-shm"
	checkpointFile = "audit.checkpoint"
	lockFile       = "audit.lock"
	keyFile        = "audit.key"
)

const pageBytes = 8192

// migrations[n] takes the schema from version n to n+1. None may change a body or a hash.
var migrations = []string{`
CREATE TABLE log (
	id TEXT NOT NULL,
	base_id INTEGER NOT NULL, -- the last pruned record, or 0
	base_hash BLOB NOT NULL
) STRICT;
CREATE TABLE records (id INTEGER PRIMARY KEY, hash BLOB NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE blocks (number INTEGER PRIMARY KEY, entries BLOB NOT NULL) STRICT;
CREATE TRIGGER records_no_update BEFORE UPDATE ON records
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER records_no_delete BEFORE DELETE ON records WHEN old.id > (SELECT base_id FROM log)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
`}

// Options of a connection, as the query of its URI.
const (
	// The log syncs the WAL and empties it by itself, away from its callers.
	shared = "_pragma=busy_timeout(2000)&_pragma=trusted_schema(0)&_pragma=cache_size(-512)" +
		"&_pragma=synchronous(1)&_pragma=checkpoint_fullfsync(1)&_pragma=wal_autocheckpoint(0)"
	forWriting = "mode=rw&_pragma=secure_delete(fast)&_pragma=journal_size_limit(33554432)&" + shared
	forQueries = "mode=rw&_pragma=query_only(1)&" + shared
	// Closing a read-only connection does not fold the WAL into the database.
	forInspecting = "mode=ro&" + shared
)

func databaseURI(path, options string) string {
	if path = filepath.ToSlash(path); !strings.HasPrefix(path, "/") {
		path = "/" + path // a drive letter
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String()
}

// createDatabase makes an empty log in place of any files that are there. It appears whole or not at all.
func createDatabase(dir home.Dir, logID string) error {
	draft := dir.Join(databaseFile + ".new")
	defer os.Remove(draft)
	// SQLite would make it readable by all. The WAL and its index copy this mode.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", databaseURI(draft, "mode=rw&_pragma=journal_mode(memory)&_pragma=fullfsync(1)"))
	if err != nil {
		return err
	}
	_, err = db.Exec(fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA auto_vacuum = incremental;
		BEGIN; %s; INSERT INTO log VALUES ('%s', 0, x'%s'); COMMIT;
		PRAGMA journal_mode = wal`, pageBytes, upgrade(0), logID, origin(logID).hash))
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	for _, name := range []string{walFile, walIndexFile} {
		if err := os.Remove(dir.Join(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return os.Rename(draft, dir.Join(databaseFile))
}

// upgrade is the SQL that brings a schema up to date.
func upgrade(version int) string {
	return fmt.Sprintf("%s; PRAGMA user_version = %d", strings.Join(migrations[version:], ";"), len(migrations))
}

func schemaVersion(db *sql.DB) (version int, err error) {
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, classify(err)
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("%s has schema version %d, and this AgentGate knows only up to %d\nUpgrade AgentGate; the log is unchanged",
			databaseFile, version, len(migrations))
	}
	if version < 1 {
		return 0, damagef(1, "%s holds no audit log: it was emptied or replaced", databaseFile)
	}
	return version, nil
}

// explainOpening names the usual causes of an error for which SQLite names none.
func explainOpening(dir home.Dir, err error) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && cause.Code()&0xff == sqlite3.SQLITE_CANTOPEN {
		return fmt.Errorf("%s: %w\nSQLite must be able to read it and its WAL, and to read or create %s beside it", dir.Join(databaseFile), err, walIndexFile)
	}
	return err
}

// classify tells an error that the file's content caused, which is damage, from
// a full disk, a lock or an I/O error, which never is.
func classify(err error) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		switch cause.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT:
			return damagef(0, "%s is damaged: %v", databaseFile, cause)
		case sqlite3.SQLITE_ERROR:
			if strings.Contains(cause.Error(), "no such ") {
				return damagef(0, "the tables of %s were changed: %v", databaseFile, cause)
			}
		}
	}
	return err
}
