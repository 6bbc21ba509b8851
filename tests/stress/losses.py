"""An agent that destroys what no snapshot holds, a person who edits during a wait, and a rollback that is refused."""

import json
import os
import re
from collections import Counter

from ralph_hooks import engine
from ralph_hooks.store import Store
from tests.rig.scripted import DONE, git, put
from tests.stress.drivers import Run, both
from tests.stress.world import HAVOC, new_world, output_of, require, require_plain, require_same

_HISTORY = """
git branch -M main; echo .env >>.git/info/exclude; echo /src/db >>.git/info/exclude
git switch -qc idea; echo idea >idea; git add idea; git commit -qm Idea; git switch -q main
echo unpushed >unpushed; git add unpushed; git commit -qm Unpushed
echo stashed >value; git stash -q
echo KEY=hunter2 >.env; chmod 600 .env; echo rows >src/db; echo uncommitted >edited.txt
"""
_REMOTE = "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin HEAD:main"
_WRECKS = {
    "clean": "git clean -qfdx",
    "branch": "git branch -qD idea",
    "stash": "git stash clear",
    "reset": "git reset -q --hard HEAD~1",
    "move": "git mv src lib",
    "delete": "rm -rf .git",
}
_PURGE = "git reflog expire --expire=now --all; git gc -q --prune=now"


def git_state(world):
    commands = (["for-each-ref", "refs/heads"], ["stash", "list", "--format=%H %gs"], ["symbolic-ref", "HEAD"])
    return [git(*command, cwd=world.project) for command in commands]


def destructive_agent(rng, options):
    tally = Counter()
    for _ in range(1 if options.short else 10):
        for name, make in both(rng):
            chosen = set(rng.sample(sorted(_WRECKS), rng.randint(1, 4)))
            wrecks = [each for each in _WRECKS if each in chosen]
            with new_world(f"{name}, {' and '.join(wrecks)}") as world:
                _wreck_and_recover(world, make(world), wrecks, rng)
            tally["rescued"] += 1
    return tally


def furnish_with_history(world, rng):
    world.furnish(clean=True)
    if rng.random() < 0.5:
        world.shell(_REMOTE)
    world.shell(_HISTORY)


def wreck(world, names):
    world.shell("\n".join(_WRECKS[name] for name in names))
    if "delete" not in names:
        world.shell(_PURGE)


def _wreck_and_recover(world, driver, wrecks, rng):
    furnish_with_history(world, rng)
    files = world.picture()
    history = git_state(world)

    require(driver.start("--completion-promise", "DONE"), f"no loop starts: {driver.said}")
    wreck(world, wrecks)
    while driver.turn(DONE):
        pass
    require(re.search("ralph[ :]rescue", driver.said), f"the ending offers no rescue: {driver.said[-600:]}")
    require(re.search("ralph[ :]rescue", world.ralph("report")), "the report offers no rescue")
    require(json.loads(world.ralph("status", "--json"))["loops"][0]["losses"], "the JSON names no loss")

    was_moved = (world.project / "lib/db").exists()
    commands = [("rescue", "--yes"), ("rollback", "0", "--yes")]
    rng.shuffle(commands)
    for command in commands:
        world.ralph(*command)
    if was_moved:
        files["lib/db"] = files["src/db"]
    require_same(world.picture(), files, f"after {commands[0][0]} and {commands[1][0]}")
    require(git_state(world) == history, f"git's state differs: {git_state(world)}, not {history}")
    require("hunter2" not in driver.said + world.ralph("diff") + world.ralph("report"), "a secret is shown")


def edits_in_a_wait(rng, options):
    """An hourly limit holds the second call back, and the person edits meanwhile."""
    with new_world("edits in a wait") as world:
        world.furnish(clean=True)
        run = Run(world)
        require(run.start("--commit", "--clean", "*.tmp", "--calls", 1), f"no loop starts: {run.said}")
        world.shell("echo agent >step")
        run.reply("Working.")
        run.is_asked(unless_said="hourly limit")
        put(world.project, {"edited.txt": "the person's\n", "mine.tmp": "the person's\n"})
        wanted = world.picture()
        _end_wait(world)
        require(run.is_asked(), f"the wait does not end: {run.said[-600:]}")
        world.shell("git checkout -q .; echo more >step")
        require(not run.turn(DONE), f"the loop goes on: {run.said[-600:]}")

        require((world.project / "mine.tmp").exists(), "--clean removed the person's file")
        require("the person's" not in git("log", "-p", cwd=world.project), "--commit took the person's edits")
        world.roll_back("s1")
        require_same(world.picture(), wanted, "after a rollback to the person's edits")
    return Counter(kept=1)


def _end_wait(world):
    def without_limit(loop):
        return loop._replace(settings=loop.settings.updated(calls=0), wake_at=0)

    with Store() as store:
        engine.update(store, store.loops(limit=1)[0].id, without_limit)


def refused_rollback(rng, options):
    """One folder cannot be written, as when another user owns it."""
    with new_world("a folder that cannot be written") as world:
        world.furnish()
        run = Run(world)
        require(run.start("--max-iterations", 1), f"no loop starts: {run.said}")
        world.shell(HAVOC)
        run.turn()
        locked = f"src/part{rng.randint(1, 3)}"
        (world.project / locked).chmod(0o555)
        world.cleanup.callback((world.project / locked).chmod, 0o755)

        command = [world.python, "-m", "ralph_hooks", "rollback", "0", "--yes"]
        if os.getuid() == 0:  # without its capabilities, root obeys permissions too
            command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *command]
        process = world.spawn(command)
        said = output_of(process)
        require(process.returncode == 1, f"the rollback exited {process.returncode}: {said}")
        for words in (locked, "Permission denied", "To undo this"):
            require_plain(said, words)
        found = {path: file for path, file in world.picture().items() if not path.startswith(locked)}
        wanted = {path: file for path, file in world.original.items() if not path.startswith(locked)}
        require_same(found, wanted, "outside that folder")
    return Counter(named=1)
