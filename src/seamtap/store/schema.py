"""The tables of calls.db. A released migration is never edited: add another."""

import sqlite3
from pathlib import Path

from seamtap.home import state_dir
from seamtap.store.database import connect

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
        hidden TEXT
    );
    CREATE INDEX calls_by_time ON calls (time);
    CREATE INDEX calls_by_session ON calls (session, time);
    CREATE INDEX calls_by_run ON calls (run);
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
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    INSERT INTO counters VALUES ('sweeps', 0);
    """,
]


def calls_path() -> Path:
    return state_dir() / "calls.db"


def open_calls(timeout: float = 5.0) -> sqlite3.Connection:
    return connect(calls_path(), MIGRATIONS, timeout)
