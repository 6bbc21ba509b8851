"""A clock that jumps, and a project that is moved or deleted in the middle of a loop."""

import os
import shutil
import sys
import time
from collections import Counter

from tests.rig.box import write
from tests.rig.scripted import DONE
from tests.stress.drivers import Run, both, require_finishes, under_way
from tests.stress.world import HAVOC, new_world, require, require_plain, require_same

_DAY = 86400
# Stands in for `python -m ralph_hooks ...` and `python -IS hook.py ...`, with a clock that a file moves.
_SKEWED = """#!{python}
import pathlib, runpy, sys, time
real = time.time
time.time = lambda: real() + float(pathlib.Path({file!r}).read_text())
how, *sys.argv = sys.argv[1:]
(runpy.run_module if how == "-m" else runpy.run_path)(sys.argv[0], run_name="__main__")
"""


def _clock(world):
    """Returns a function that sets how far ahead the clock is."""
    file = write(world.folder / "skew", "0")
    world.python = write(world.folder / "python", _SKEWED.format(python=sys.executable, file=str(file)))
    world.python.chmod(0o755)
    return lambda seconds: os.replace(write(world.folder / "next", str(seconds)), file)


def _budget_holds(world, make, jump, rng):
    driver = under_way(make(world), "--max-time", "1h")
    jump(ahead := 1800)
    require(driver.turn(), f"half of the budget ends the loop: {driver.said[-600:]}")
    jump(ahead := ahead - rng.choice([3600, _DAY, 400 * _DAY]))
    world.shell("echo 2 >step")
    require(driver.turn(), f"a clock that is set back ends the loop: {driver.said[-600:]}")
    require(world.loop().seconds >= 1800, "a clock that is set back gives time back")
    jump(ahead + 1800)
    require(not driver.turn() and world.loop().state == "exhausted", "the loop runs past its --max-time")
    require(driver.resume("--max-time", "2h"), f"no resume: {driver.said[-600:]}")
    require_finishes(driver)
    world.require_restorable()


def _deadline_holds(world, make, jump, rng):
    driver = under_way(make(world), "--until", time.strftime("%H:%M", time.gmtime(time.time() + 7200)))
    jump(rng.choice([7200, _DAY, 400 * _DAY]))
    require(not driver.turn() and world.loop().state == "exhausted", "the loop runs past its --until")
    jump(0)
    require(world.loop().state == "exhausted", "the loop revives when the clock is put right")
    require(driver.resume(), f"no resume: {driver.said[-600:]}")
    require_finishes(driver)


def _hourly_limit_holds(world, make, jump, rng):
    driver = under_way(make(world), "--calls", 2)
    jump(ahead := -rng.choice([7200, _DAY, 400 * _DAY]))
    driver.reply("Working.")
    require(not driver.is_asked(unless_said="hourly limit"), "a clock that is set back lifts the hourly limit")
    jump(ahead + 3700)
    require(driver.is_asked(), f"the wait does not end after an hour: {driver.said[-600:]}")


def jumping_clock(rng, options):
    cases = [(case, *driver) for case in (_budget_holds, _deadline_holds) for driver in both(rng)]
    cases = [*cases[: 2 if options.short else None], (_hourly_limit_holds, "run", Run)]
    for case, name, make in cases:
        with new_world(f"{name}{case.__name__.replace('_', ' ')}") as world:
            world.furnish()
            case(world, make, _clock(world), rng)
    return Counter({"loops": len(cases)})


def _moved(world, driver, away):
    world.project.rename(away)
    require(not driver.turn(DONE), "the loop goes on without its folder")


def _moved_under_the_guard(world, driver, away):
    world.shell("echo true >tests/test_value.sh")
    world.work = world.picture()
    write(world.folder / "trigger", str(away))
    require(not driver.turn(DONE), "the loop goes on without its folder")


def _deleted(world, driver, away):
    shutil.rmtree(world.project)
    require(not driver.turn(DONE), "the loop goes on without its folder")


_MOVING_TEST = '[ ! -e ../trigger ] || { to=$(cat ../trigger); rm ../trigger; mv "$PWD" "$to"; }\ngrep -q right value\n'


def lost_project(rng, options):
    cases = [(case, *driver) for case in (_moved, _deleted, _moved_under_the_guard) for driver in both(rng)]
    for case, name, make in (cases := cases[1:3] if options.short else cases):
        with new_world(f"{name}, its project{case.__name__.replace('_', ' ')}") as world:
            world.furnish({"tests/test_value.sh": _MOVING_TEST})
            driver, away = under_way(make(world)), world.folder / "elsewhere"
            world.shell(f"{HAVOC}echo right >value")
            world.work = world.picture()
            case(world, driver, away)
            require_plain(driver.said, "moved or deleted")
            require(world.loop().state == "failed", f"the loop is {world.loop().state}")
            require(not world.project.exists(), "Ralph made the folder again")
            if away.exists():
                away.rename(world.project)
                require(driver.resume(), f"no resume: {driver.said[-600:]}")
                require_same(world.picture(), world.work, "after a resume")
                world.shell("git checkout -q tests")
            else:
                world.ralph("rollback", "0", "--yes", "--loop", world.loop().id)
                del world.original["ignored.log"]  # which no snapshot holds
                require_same(world.picture(), world.original, "after a rollback to 0")
                require(driver.resume(), f"no resume: {driver.said[-600:]}")
            require_finishes(driver)
            world.require_restorable()
    return Counter({"loops": len(cases)})
