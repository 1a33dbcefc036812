"""`patchdiff save`, and the git commit that it can make."""

import json
import shlex
from pathlib import Path

from patchdiff_hub.hub import git_commit
from support.bridges import replace


def edit(shop, edits, agent="ann", intent=None):
    shop.client(agent).call("patchdiff_edit", edits=edits, intent=intent)


def test_check_writes_nothing_and_paths_count_from_the_current_directory(repo):
    shop = repo({"src/a.txt": "a\r\n", "b.txt": "b\n"})
    edit(shop, replace("src/a.txt", "a", "A") + replace("b.txt", "b", "B"))
    assert (
        shop.cli("save", "--check").stdout == "A save would write 2 files:\n  b.txt\n  src/a.txt\n"
    )
    assert shop.git("status", "--porcelain") == ""
    saved = shop.cli("save", "a.txt", "--eol", "lf", cwd=shop.path / "src")
    assert saved.stdout == "Saved 1 file:\n  src/a.txt\n"
    assert (shop.read("src/a.txt"), shop.read("b.txt")) == ("A\n", "b\n")
    assert json.loads(shop.cli("save", "--json").stdout)["saved"] == ["b.txt"]
    assert shop.cli("save", "--commit").stdout == "No drafts: there is nothing to save.\n"


def test_a_save_onto_another_git_branch_must_name_it(repo):
    shop = repo({"a.txt": "a\n"})
    edit(shop, replace("a.txt", "a", "A"))
    shop.git("switch", "-q", "-c", "other")
    refused = shop.cli("save", "--json")
    assert (refused.returncode, json.loads(refused.stdout)["code"]) == (1, "git_branch_changed")
    assert shop.cli("save", "--onto", "other").returncode == 0


def test_drift_is_shown_with_a_command_that_settles_it(repo):
    shop = repo({"it's.txt": "a\n"})
    edit(shop, replace("it's.txt", "a", "draft"))
    (shop.path / "it's.txt").write_text("disk\n")
    refused = shop.cli("save")
    assert refused.returncode == 1
    assert "drifted" in shop.cli("status").stdout
    [advice] = [
        line for line in refused.stderr.splitlines() if line.startswith("  patchdiff resolve")
    ]
    assert shop.cli(*shlex.split(advice)[1:]).returncode == 0
    assert shop.cli("save").returncode == 0
    assert shop.read("it's.txt") == "draft\n"


def test_commit_takes_the_saved_files_and_leaves_all_else_alone(repo):
    names = ("a*.txt", "ab.txt", "old.txt", "staged.txt")
    shop = repo({name: f"{name}\n" for name in names})
    for name in ("ab.txt", "staged.txt", "scratch.txt", "untracked.txt"):
        (shop.path / name).write_text("mine\n")
    shop.git("add", "staged.txt")
    scratch = shop.client().call("patchdiff_read", files=[{"path": "scratch.txt"}])["files"][0]
    edit(shop, replace("a*.txt", "a*", "A"), intent="#1: shout")
    edit(shop, [{"op": "rename", "path": "old.txt", "to": "n\xe9w/-x.txt"}], "bob", "Move\nit")
    edit(
        shop, [{"op": "delete", "path": "scratch.txt", "base": scratch["version"]}], "cy", "Move it"
    )

    done = shop.cli("save", "--commit")

    assert done.returncode == 0, done.stderr
    assert shop.git("log", "-1", "--format=%B").strip() == (
        "#1: shout, and more\n\n- #1: shout (ann)\n- Move it (bob, cy)"
    )
    committed = shop.git("show", "--format=", "--name-only", "--no-renames", "-z")
    assert committed.split("\0") == ["a*.txt", "n\xe9w/-x.txt", "old.txt", ""]
    assert shop.git("status", "--porcelain") == " M ab.txt\nM  staged.txt\n?? untracked.txt\n"


def test_a_hook_that_refuses_loses_neither_the_save_nor_the_message(repo):
    shop = repo({"a.txt": "a\n"})
    hook = shop.path / ".git/hooks/pre-commit"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho not today; exit 1\n")
    hook.chmod(0o755)
    edit(shop, replace("a.txt", "a", "A"), intent="Shout")
    done = shop.cli("save", "--commit", "-m", "Mine")
    assert (done.returncode, shop.read("a.txt")) == (1, "A\n")
    assert "not today" in done.stderr
    kept = Path(done.stderr.split()[-1].removesuffix("."))
    assert kept.read_text() == "Mine\n\n- Shout (ann)\n"
    kept.unlink()


def test_commit_outside_git_is_refused_before_the_save(hub, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    client = hub.client(workspace=hub.add_root(tmp_path))
    client.call("patchdiff_edit", edits=replace("a.txt", "a", "A"))
    assert "not in a git repository" in hub.cli("save", "--commit", cwd=tmp_path).stderr
    assert (tmp_path / "a.txt").read_text() == "a\n"


def test_a_subject_is_short_and_needs_no_intent():
    assert git_commit.message({"saved": ["a", "b", "c"]}, None) == "Update a, b and 1 more\n"
    long = [{"agent": "ann", "intent": "word " * 40}, {"agent": "bob", "intent": "\x1b[2J"}]
    text = git_commit.message({"saved": ["a"], "intents": long}, None)
    assert max(map(len, text.splitlines())) <= 72
    assert "\x1b" not in text
