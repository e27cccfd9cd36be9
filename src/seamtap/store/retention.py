"""Whose retention applies to which calls.

A call that is made under a project's retention, or that of a --config file, is stamped with that *group*, and the
store keeps each group's latest limits. So any instance can prune every call by its own limits, and by no others.
"""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seamtap.config.load import LoadedConfig, load_config
from seamtap.config.project import locate
from seamtap.config.schema import Retention
from seamtap.errors import UserError
from seamtap.home import state_dir
from seamtap.store.records import path_text

Limits = dict[str | None, Retention]  # by group; None is the user's own


class RetentionGroup(NamedTuple):
    name: str  # the folder of a project's file, or the path of a --config file
    retention: Retention
    adopts: bool = True  # the project's calls that have no group. A subfolder's file has no say in those


def retention_group_of(loaded: LoadedConfig) -> RetentionGroup | None:
    """Finds the config's group. Returns None where the user's own retention applies."""
    file = loaded.file_of("retention")
    if file is None or file.kind == "user":
        return None
    if file.kind == "named":
        return RetentionGroup(path_text(file.path), file.config.retention)
    assert loaded.search
    (folder, *_), checkout = locate(file.folder, loaded.search.environ)
    if checkout:  # a worktree shares the group of its repository, which outlasts it
        folder = checkout.in_main(folder)
    return RetentionGroup(path_text(folder), file.config.retention, not checkout or folder == checkout.main_root)


def user_retention(loaded: LoadedConfig) -> Retention:
    return next((file.config.retention for file in loaded.files if file.kind == "user"), Retention())


def save_retention_group(db: sqlite3.Connection, group: RetentionGroup) -> None:
    query = "INSERT OR REPLACE INTO retentions VALUES (?, ?, ?)"
    db.execute(query, (group.name, group.retention.days, group.retention.max_gb))


def saved_limits(db: sqlite3.Connection, users: Retention) -> Limits:
    query = "SELECT scope, days, max_gb FROM retentions WHERE typeof(days) = 'real' AND typeof(max_gb) = 'real'"
    return {None: users, **{name: Retention(days, max_gb) for name, days, max_gb in db.execute(query)}}


def days_by_project(db: sqlite3.Connection) -> dict[str, float]:
    """For each project with a retention of its own, the longest that any of its calls has."""
    query = """
        SELECT project, max(CAST(days AS REAL)) FROM (SELECT DISTINCT project, retention FROM calls)
        JOIN retentions ON scope = retention WHERE project IS NOT NULL GROUP BY 1
    """
    return dict(db.execute(query)) if db.execute("SELECT 1 FROM retentions").fetchone() else {}


def adopt(db: sqlite3.Connection, group: RetentionGroup, project: str | None) -> None:
    """Give the group those calls of a project that were made before it had a retention of its own."""
    save_retention_group(db, group)
    if group.adopts:
        db.execute("UPDATE calls SET retention = ? WHERE retention IS NULL AND project IS ?", (group.name, project))


def look_up_group(db: sqlite3.Connection, folder: str) -> None:
    """Take up a retention that was set in a folder after its last call. A file that awaits trust changes nothing."""
    path, environ = Path(folder), {"SEAMTAP_HOME": str(state_dir())}  # no other variable bears on a retention
    with suppress(UserError, OSError, ValueError):
        if path.is_dir() and (group := retention_group_of(load_config(folder=path, environ=environ))):
            adopt(db, group, folder)
