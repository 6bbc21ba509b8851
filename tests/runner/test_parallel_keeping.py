"""What a parallel run, and pruning one, must not lose."""

import pytest

from tests.rig.scripted import git, put
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE

bench = parallel_rig.bench
MAKE_LOCK = "test -f lock || echo generated >lock"
BLOCKED = "echo '<blocked>Which database?</blocked>'; exit"


@pytest.mark.parametrize("made_by", ["--verify", "--worktree-setup"])
def test_a_tasks_edit_to_a_generated_file_is_delivered(bench, made_by):
    bench.plan("a")
    bench.scripts(f"if [ $try = 1 ]; then echo pinned >>lock; exit; fi; {WRITE}")
    bench.run(made_by, MAKE_LOCK)
    assert git("show", "HEAD:lock") == "generated\npinned"
    bench.assert_tidy()


def test_the_users_own_edit_to_that_file_is_not_overwritten(bench):
    bench.plan("a")
    bench.scripts(f'{WRITE}; echo pinned >>lock; echo mine >>"$main/lock"')
    assert "git merge" in bench.run("--verify", MAKE_LOCK)
    assert bench.read("lock") == "generated\nmine\n"


def test_prune_commits_hand_edits_in_a_parked_worktree(bench, ralph):
    bench.plan("a")
    bench.scripts(BLOCKED)
    bench.run(code=5)
    put(bench.worktrees[0], {"hand.txt": "by hand\n"})
    said = ralph("prune", "--keep", "0", "--yes").stdout
    [branch] = bench.branches
    assert f"Kept branch {branch}" in said
    assert git("show", f"{branch}:hand.txt") == "by hand"
    assert not bench.worktrees


def test_prune_keeps_a_worktree_with_files_that_no_commit_takes(bench, ralph):
    bench.plan("a")
    bench.scripts(BLOCKED)
    bench.run(code=5)
    [worktree] = bench.worktrees
    put(worktree, {".env": "TOKEN=1\n"})
    assert f"worktree {worktree}" in ralph("prune", "--keep", "0", "--yes").stdout
    (worktree / ".env").unlink()
    assert "Pruned 1 loop" in ralph("prune", "--keep", "0", "--yes").stdout
    bench.assert_tidy()
