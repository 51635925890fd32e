"""What git knows of a workspace's evidence: its commits, its files and their former names."""

import shlex
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.git import git, git_names
from harness.core.workspace import Workspace
from harness.experiment.records.store import RecordStore


def listed_files(workspace: Workspace, *flags: str) -> list[str]:
    """What `git ls-files` lists of the whole repository, by path from the workspace."""
    return git_names(workspace, "ls-files", "-z", *flags, "--", ":/")


def commit_named(workspace: Workspace, ref: str) -> str:
    """The commit for a ref, or for the remote's: a CI checkout often has only that."""
    if not ref:
        raise HarnessError("the baseline git: needs a branch, tag or commit, as in git:main")
    for name in (ref, f"origin/{ref}"):
        if found := git(
            workspace, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}"
        ):
            return found.decode().strip()
    if (shallow := is_shallow(workspace)) is None:
        raise HarnessError(
            f"the baseline git:{ref} needs git, and a workspace in a repository that git will "
            "open. To see what is wrong: git status"
        )
    branch = ref.removeprefix("origin/")
    fetch = [*["--depth=1"] * shallow, "origin", f"{branch}:refs/remotes/origin/{branch}"]
    if set("~^") & set(ref):
        fetch = ["--unshallow"] if shallow else ["origin"]
    clone = "this shallow clone" if shallow else "this repository"
    raise HarnessError(f"{clone} has no commit '{ref}'. To get it: git fetch {shlex.join(fetch)}")


def is_shallow(workspace: Workspace) -> bool | None:
    """None outside a repository."""
    answer = git(workspace, "rev-parse", "--is-shallow-repository").strip()
    return answer == b"true" if answer else None


def first_commits(workspace: Workspace, store: RecordStore) -> dict[str, str]:
    """The commit that added each file of the store, by the file's name, where git can tell."""
    log = ["log", "--no-renames", "--diff-filter=A", "--format=%x00%h", "--name-only"]
    # Where a shallow clone was cut off, a commit has no parent and seems to add every file.
    log += ["--min-parents=1"] * bool(is_shallow(workspace))
    entries = git_names(workspace, *log, "--", workspace.portable(store.folder))
    added = (entry.split("\n") for entry in entries)
    return {Path(name.strip('"')).name: commit for commit, *names in added for name in names}


def former_names(workspace: Workspace, file: Path) -> list[str]:
    """What git takes a renamed file to have been called, committed or only staged."""
    name = workspace.portable(file)
    staged = git_names(
        workspace, "diff", "--cached", "--relative", "-z", "--name-status", "--diff-filter=R"
    )
    renames = dict(zip(staged[2::3], staged[1::3], strict=True))
    log = ("log", "--follow", "--relative", "-z", "--format=", "--name-only")
    return git_names(workspace, *log, "--", renames.get(name, name))
