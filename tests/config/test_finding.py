"""Which config files are in force in a folder."""

import os

import pytest

from tests.config.conftest import CLOAKED, cd, leaks, own, save, trusted


def files_named(seamtap):
    result = seamtap.run("check")
    assert result.returncode == 0, result.stderr
    return [line.removesuffix(" is valid.") for line in result.stdout.splitlines() if line.endswith(" is valid.")]


def test_cloaking_holds_in_a_subfolder_and_adds_up_on_the_way(seamtap, provider, git):
    root = seamtap.cwd
    git.commit(root)
    trusted(seamtap, {"privacy": {"enabled": True, "terms": ["Bluebird"]}})
    cd(seamtap, root / "packages/shop")
    trusted(seamtap, {"privacy": {"terms": ["Redwing"]}})
    cd(seamtap, root / "packages/shop/src")
    tap = seamtap.serve(provider.url)
    assert [leaks(tap, provider, text) for text in (None, "Bluebird", "Redwing", "Robin")] == [False] * 3 + [True]


def test_every_way_into_a_repository_finds_its_file(seamtap, git, tmp_path):
    root = seamtap.cwd
    git.commit(tmp_path / "library")
    git.commit(root)
    git(root, "submodule", "add", tmp_path / "library", "third party/library")
    git.commit(root)
    path = trusted(seamtap, CLOAKED)  # not committed, so no worktree has it
    git(root, "worktree", "add", tmp_path / "beside")
    git(root, "worktree", "add", root / ".claude/worktrees/inside")
    git(tmp_path / "beside", "submodule", "update", "--init")
    for folder in (root / "src", tmp_path / "data"):
        folder.mkdir()
    (tmp_path / "shortcut").symlink_to(root / "src")
    (root / "data").symlink_to(tmp_path / "data")
    seamtap.env["PATH"] = ""  # no git
    inside = ("src/a/b", "third party/library/src", ".claude/worktrees/inside/src", "data/raw")
    outside = ("beside", "beside/third party/library", "shortcut/a")
    for folder in (*(root / each for each in inside), *(tmp_path / each for each in outside)):
        cd(seamtap, folder)
        assert files_named(seamtap) == [str(path)], folder

    from seamtap.config.load import load_config

    for folder in (*(root / each for each in inside), *(tmp_path / each for each in outside)):
        loaded = load_config(folder=folder, environ=seamtap.env)
        assert (loaded.project, loaded.config.privacy.enabled) == (root, True), folder


def test_the_search_ends_at_a_repository_and_below_home(seamtap, git):
    git.commit(seamtap.home)  # dotfiles
    save(seamtap.home / "seamtap.json", {})
    path = save(seamtap.home / "code/seamtap.json", {})
    cd(seamtap, seamtap.home / "code/notes/2026")
    assert files_named(seamtap) == [str(path)]
    git.commit(seamtap.home / "code/clone")
    for folder in ("code/clone/src", "elsewhere"):
        cd(seamtap, seamtap.home / folder)
        assert files_named(seamtap) == []


def test_an_untrusted_file_above_stops_the_start(seamtap, provider):
    path = save(seamtap.cwd / "seamtap.json", CLOAKED)
    cd(seamtap, seamtap.cwd / "src")
    result = seamtap.run("run", "--target", provider.url, "echo", "started")
    assert (result.returncode, result.stdout) == (1, "")
    assert str(path) in result.stderr and "`seamtap trust`" in result.stderr


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file away")
def test_a_parents_file_of_another_user_is_skipped_with_a_notice(seamtap, provider):
    path = save(seamtap.cwd / "seamtap.json", {"rules": [{"onRequest": {"block": True}}]})
    os.chown(path, 4242, -1)
    cd(seamtap, seamtap.cwd / "src")
    tap = seamtap.serve(provider.url)
    assert f"{path} is skipped" in tap.output and leaks(tap, provider)

    # As in a container: the whole project is another user's, and its file was trusted at its root.
    os.chown(seamtap.cwd, 4242, -1)
    cd(seamtap, path.parent)
    assert seamtap.run("trust").returncode == 0
    cd(seamtap, path.parent / "src")
    assert files_named(seamtap) == [str(path)]


def test_privacy_in_the_file_of_pify_survives_a_projects_file(seamtap, provider):
    save(seamtap.home / ".pify/pify.json", CLOAKED)
    trusted(seamtap, {})
    assert not leaks(seamtap.serve(provider.url), provider)


@pytest.mark.parametrize("command", [["check"], ["cloak", "status"]], ids=" ".join)
def test_each_file_is_named_with_the_rules_that_it_brings(seamtap, command):
    users = own(seamtap, {"rules": [{"name": "allowance", "onRequest": {"budget": {"usd": 5}}}]})
    projects = trusted(seamtap, {"privacy": {"terms": ["Bluebird"]}, "rules": [{"name": "house style"}]})
    cd(seamtap, seamtap.cwd / "src")
    shown = seamtap.run(*command).stdout
    places = [shown.find(str(each)) for each in (users, "allowance: budget", projects, "privacy.terms", "house style")]
    assert -1 not in places and places == sorted(places), shown
    assert "Bluebird" not in shown
