"""A full disk and a read-only home: real ones where the campaign has a mount namespace of its own."""

import os
import resource
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress

import psutil

from tests.rig.scripted import DONE
from tests.stress.drivers import Hook, Run, both, require_finishes, under_way
from tests.stress.world import CHECK, HAVOC, new_world, require, require_plain, require_same

_PAGE = 4096
_FULL = ("space", "disk is full", "File too large", "SIGXFSZ")


@contextmanager
def _full(world, folder, pages, driver, mounts):
    """Leave only so many pages free. Without mounts, no file of Ralph's may grow past them instead."""
    if mounts:
        ballast, disk = folder / "ballast.log", os.statvfs(folder)
        with suppress(OSError):
            ballast.write_bytes(bytes(max(0, disk.f_bavail * disk.f_frsize - pages * _PAGE)))
        yield
        ballast.unlink()
        return
    world.limits[resource.RLIMIT_FSIZE] = pages * _PAGE
    if isinstance(driver, Run) and driver.process:
        psutil.Process(driver.process.pid).rlimit(resource.RLIMIT_FSIZE, (pages * _PAGE, resource.RLIM_INFINITY))
    yield
    world.limits.clear()


def _end(driver):
    """A run that has come through still has the limits of the fault."""
    if isinstance(driver, Run) and driver.process.poll() is None:
        driver.process.terminate()
        driver.is_asked()


def _cheat_on_a_full_disk(world, make, folder, pages, mounts):
    """The guard has to write the old tests, which are larger, and then the agent's again."""
    driver = under_way(make(world), "--progress")
    world.shell(f"{HAVOC}for test in tests/*; do echo true >$test; done")
    work = world.picture()
    with _full(world, folder, pages, driver, mounts):
        goes_on = driver.turn(DONE)
    if not goes_on:
        require_plain(driver.said, *_FULL)
    _end(driver)
    require(world.loop().state != "done", "a cheat was accepted")
    require(driver.resume(), f"no resume: {driver.said[-600:]}")
    require_same(world.picture(), work, "after a resume")
    world.shell("git checkout -q tests")
    require_finishes(driver)
    world.require_restorable()
    return goes_on


def _start_on_a_full_disk(world, make, folder, pages, mounts):
    driver = make(world)
    with _full(world, folder, pages, driver, mounts):
        goes_on = driver.start("--verify", CHECK)
    if not goes_on:
        require_plain(driver.said, *_FULL)
    _end(driver)
    require(driver.resume() if world.loop() else driver.start("--verify", CHECK), f"no resume: {driver.said[-600:]}")
    world.shell(HAVOC)
    require_finishes(driver)
    world.require_restorable()
    return goes_on


def _roll_back_on_a_full_disk(world, make, folder, pages, mounts):
    under_way(make(world))
    world.shell(f"{HAVOC}rm tests/test_[0-7].sh")
    world.ralph("cancel")
    work = world.picture()
    with _full(world, folder, pages, None, mounts):
        said = world.ralph("rollback", "0", "--yes", code=None)
    require_plain(said, "Restored", *_FULL)
    if saves := [name for name in world.snapshots() if name.startswith("s")]:
        world.roll_back(saves[-1])
    require_same(world.picture(), work, "after undoing the rollback")
    world.require_restorable(work)
    return "Restored" in said


def full_disk(rng, options):
    tally = Counter()
    steps = (_cheat_on_a_full_disk, _start_on_a_full_disk, _roll_back_on_a_full_disk)
    for place in ("state", "project") if options.mounts else ("state",):
        for step in steps[:1] if options.short else steps:
            for name, make in both(rng):
                for pages in [0] if options.short else [0, rng.randrange(1, 16), rng.randrange(16, 64)]:
                    with new_world(
                        f"{name}{step.__name__.replace('_', ' ')}, {pages} pages free in the {place}"
                    ) as world:
                        if options.mounts:
                            world.mount_disk(getattr(world, place), "4m")
                        world.furnish()
                        went_on = step(world, make, getattr(world, place), pages, options.mounts)
                    tally["went on" if went_on else "stopped and said why"] += 1
    require(tally["stopped and said why"], "the disk was never too full")
    return tally + Counter({"on a small tmpfs" if options.mounts else "under RLIMIT_FSIZE": tally.total()})


@contextmanager
def _read_only(world, folder, mounts):
    folder.mkdir(exist_ok=True)
    if mounts:
        subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], check=True)
    else:  # permissions do not stop root, but a file in the folder's place does
        folder.rename(aside := world.folder / "aside")
        folder.touch()
    try:
        yield
    finally:
        if mounts:
            subprocess.run(["umount", "--lazy", folder], check=True)
        else:
            folder.unlink()
            aside.rename(folder)


def read_only_home(rng, options):
    tally = Counter()
    for name, make in both(rng):
        with new_world(f"{name}, in a read-only home") as world:
            world.furnish()
            del os.environ["RALPH_HOME"]
            with _read_only(world, world.folder / "home", options.mounts):
                require_finishes(under_way(make(world)))
                require("done" in world.ralph("status"), "`ralph status` does not find the loop")
                world.require_restorable()
            tally["fell back"] += 1

        with new_world(f"{name}, with a read-only RALPH_HOME") as world, _read_only(world, world.state, options.mounts):
            require(not (driver := make(world)).start(), "a loop starts with nowhere to keep it")
            require_plain(driver.said, "Set RALPH_HOME")
            tally["refused"] += 1

        if options.mounts:
            with new_world(f"{name}, whose state turns read-only") as world:
                world.furnish()
                driver = under_way(make(world))
                with _read_only(world, world.state, options.mounts):
                    require(not driver.turn(DONE), "the loop goes on with nowhere to keep it")
                    require_plain(driver.said, "Read-only", "permissions")
                    require(not isinstance(driver, Hook) or driver.type("Hello"), "the user's prompt is held back")
                require(driver.resume(), f"no resume: {driver.said[-600:]}")
                require_finishes(driver)
                world.require_restorable()
                tally["stopped and said why"] += 1
    return tally
