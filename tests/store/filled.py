"""Reaching into the store from outside, to age it or to damage it."""

import json
import sqlite3
from contextlib import closing


def sql(seamtap, statement, *values, file="calls.db"):
    with closing(sqlite3.connect(seamtap.state / file, isolation_level=None, timeout=20)) as db:
        return db.execute(statement, values).fetchall()


def enter_project(seamtap, name, config=None):
    """Go to a repository of that name, with this config saved and trusted."""
    seamtap.cwd = seamtap.home / name
    (seamtap.cwd / ".git").mkdir(parents=True, exist_ok=True)
    if config is not None:
        (seamtap.cwd / "seamtap.json").write_text(json.dumps(config))
        assert seamtap.run("trust").returncode == 0


def save_users_config(seamtap, config):
    seamtap.state.mkdir(exist_ok=True)
    (seamtap.state / "seamtap.json").write_text(json.dumps(config))
