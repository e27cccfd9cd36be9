"""The tables of calls.db. A released migration is never edited: add another."""

import sqlite3
from pathlib import Path

from seamtap.home import state_dir
from seamtap.store.database import connect

PERIOD = 900  # seconds in a row of `tool_totals`; every time zone's midnight falls between two rows
# A call that was refused before it used a token costs nothing, so a sum lacks nothing without it.
UNPRICED = (
    "cost_usd IS NULL AND (coalesce(input_tokens, output_tokens) IS NOT NULL OR outcome NOT IN ('error', 'blocked'))"
)

MIGRATIONS = [
    """
    CREATE TABLE calls (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        time REAL NOT NULL,
        run TEXT NOT NULL,
        session TEXT NOT NULL,
        project TEXT,
        agent TEXT,
        client TEXT,
        purpose TEXT NOT NULL,
        protocol TEXT NOT NULL,
        format TEXT NOT NULL,
        method TEXT NOT NULL,
        path TEXT NOT NULL,
        is_model_call INTEGER NOT NULL,
        subscription INTEGER NOT NULL,
        model TEXT,
        status INTEGER,
        outcome TEXT NOT NULL,
        stop_reason TEXT,
        input_tokens INTEGER,
        output_tokens INTEGER,
        cache_read_tokens INTEGER,
        cache_write_tokens INTEGER,
        cost_usd REAL,
        response_time_ms REAL,
        duration_ms REAL NOT NULL,
        usage TEXT,
        asked_model TEXT,
        hook_failures INTEGER NOT NULL DEFAULT 0,
        hidden TEXT,
        input_cost_usd REAL,
        cached_rate REAL,
        conversation TEXT NOT NULL,
        previous INTEGER,
        opening INTEGER,
        answer INTEGER
    );
    CREATE INDEX calls_by_time ON calls (time);
    CREATE INDEX calls_by_session ON calls (session, time);
    CREATE INDEX calls_by_run ON calls (run);
    CREATE INDEX calls_by_conversation ON calls (conversation, time);
    CREATE INDEX calls_by_answer ON calls (opening, answer);
    CREATE INDEX calls_by_subscription ON calls (protocol, time) WHERE subscription;
    CREATE INDEX other_calls ON calls (time) WHERE NOT is_model_call;
    CREATE TABLE bodies (
        call INTEGER PRIMARY KEY REFERENCES calls (seq) ON DELETE CASCADE,
        manifest BLOB NOT NULL,
        exchange BLOB NOT NULL,
        response BLOB NOT NULL
    );
    CREATE TABLE parts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        digest BLOB NOT NULL UNIQUE,
        data BLOB NOT NULL
    );
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        project TEXT,
        client TEXT,
        started REAL NOT NULL,
        ended REAL NOT NULL,
        calls INTEGER NOT NULL,
        cost_usd REAL,
        unpriced_calls INTEGER NOT NULL,
        last_seq INTEGER NOT NULL
    );
    CREATE INDEX sessions_by_time ON sessions (ended);
    CREATE INDEX sessions_by_project ON sessions (project, ended, cost_usd);
    CREATE TABLE titles (
        session TEXT PRIMARY KEY,
        call INTEGER NOT NULL UNIQUE REFERENCES bodies (call) ON DELETE CASCADE,
        title TEXT NOT NULL
    );
    CREATE TABLE tool_totals (
        session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
        period INTEGER NOT NULL,
        tool TEXT NOT NULL,
        results INTEGER NOT NULL,
        result_tokens REAL NOT NULL,
        carried_tokens REAL NOT NULL,
        cost_usd REAL,
        PRIMARY KEY (session, period, tool)
    ) WITHOUT ROWID;
    CREATE TABLE log_files (path BLOB PRIMARY KEY, session TEXT NOT NULL);
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    INSERT INTO counters VALUES ('sweeps', 0);
    """,
    """
    ALTER TABLE calls ADD COLUMN cost_basis TEXT NOT NULL DEFAULT 'reported';
    ALTER TABLE calls ADD COLUMN unpriced_tokens TEXT;
    ALTER TABLE calls ADD COLUMN user_cost_usd REAL;
    ALTER TABLE calls ADD COLUMN dropped TEXT;
    ALTER TABLE calls ADD COLUMN restored INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE calls ADD COLUMN retention TEXT;
    ALTER TABLE sessions ADD COLUMN lower_bound_calls INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN estimated_calls INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE retentions (scope TEXT PRIMARY KEY, days REAL NOT NULL, max_gb REAL NOT NULL);
    UPDATE calls SET cost_basis = 'lower_bound'
    WHERE cost_usd IS NOT NULL AND outcome IN ('aborted', 'incomplete', 'error');
    UPDATE calls SET unpriced_tokens = json_array(input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
    WHERE cost_usd IS NULL AND input_tokens IS NOT NULL;
    UPDATE sessions
    SET lower_bound_calls = (SELECT count(*) FROM calls WHERE session = sessions.id AND cost_basis = 'lower_bound')
    WHERE id IN (SELECT session FROM calls WHERE cost_basis = 'lower_bound');
    """,
]


def calls_path() -> Path:
    return state_dir() / "calls.db"


def open_calls(timeout: float = 5.0) -> sqlite3.Connection:
    db = connect(calls_path(), MIGRATIONS, timeout)
    db.text_factory = lambda data: data.decode(errors="replace")  # one damaged text must not fail a whole query
    return db
