"""A corrupt store, and a store that a newer release has written to."""

import json
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

from tests.rig.scripted import DONE
from tests.stress.drivers import both, require_finishes, under_way
from tests.stress.world import CHECK, HAVOC, new_world, require, require_plain, require_same

_PAGE = 4096


@contextmanager
def _database(world):
    with closing(sqlite3.connect(world.state / "ralph.db", timeout=60, isolation_level=None)) as db:
        yield db


def _overwrite(world, rng, start, end):
    with _database(world) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the log would hide the damage
    with (world.state / "ralph.db").open("r+b") as file:
        pages = file.seek(0, 2) // _PAGE
        first, last = int(start * pages), int(end * pages)
        file.seek(first * _PAGE)
        file.write(rng.randbytes((last - first) * _PAGE or 100))


def _spoil(sql):
    def damage(world, rng):
        with _database(world) as db:
            db.execute(sql, [rng.choice([b'{"id": "cut sho', b"\xff\xfe", b"[]", b'{"settings": 5}'])])

    return damage


_DAMAGE = {
    "the header": lambda world, rng: _overwrite(world, rng, 0, 0),
    "a loop's row": _spoil("UPDATE loops SET data = CAST(? AS TEXT)"),
    "the middle pages": lambda world, rng: _overwrite(world, rng, 0.1, 0.9),
    "one page": lambda world, rng: _overwrite(world, rng, at := rng.uniform(0.1, 0.9), at + 0.07),
    "the iterations' rows": _spoil("UPDATE iterations SET data = CAST(? AS TEXT)"),
}


def corrupt_store(rng, options):
    tally = Counter()
    for where in list(_DAMAGE)[: 2 if options.short else None]:
        for name, make in both(rng):
            with new_world(f"{name}, with damage to {where}") as world:
                world.furnish()
                driver = under_way(make(world))
                world.shell(HAVOC)
                work = world.picture()
                _DAMAGE[where](world, rng)
                if driver.turn(DONE):  # the damage is to something that it does not read
                    world.ralph("cancel", code=None)
                    driver.turn()
                    tally["went on"] += 1
                else:
                    require_plain(driver.said, "corrupt", "damaged")
                    tally["stopped and said why"] += 1
                require("done after" not in driver.said, "a false claim was accepted")
                for command in [("status", "--json")] if options.short else [("status",), ("report",), ("rollback",)]:
                    world.ralph(*command, code=None)
                require_same(world.picture(), work, "after the damage")
                if "row" in where:
                    world.roll_back("0")
                    require_same(world.picture(), world.original, "after a rollback to 0")

                driver = make(world)
                if not driver.start("--verify", CHECK):  # it may be the first to come upon the damage
                    require_plain(driver.said, "set aside")
                    require(driver.start("--verify", CHECK), f"no new loop starts: {driver.said[-600:]}")
                require_finishes(driver)
    return tally


_NEWER = """
PRAGMA user_version = 99;
CREATE TABLE later (value TEXT); INSERT INTO later VALUES ('kept');
ALTER TABLE loops ADD COLUMN later TEXT; UPDATE loops SET later = 'kept';
ALTER TABLE iterations ADD COLUMN later TEXT; UPDATE iterations SET later = 'kept';
ALTER TABLE events ADD COLUMN later TEXT; UPDATE events SET later = 'kept', kind = 'later';
ALTER TABLE notes ADD COLUMN later TEXT; UPDATE notes SET later = 'kept';
ALTER TABLE calls ADD COLUMN later TEXT;
UPDATE loops SET data = json_set(data, '$.later', 'kept', '$.settings.later', 'kept', '$.breaker.later', 'kept',
                                 '$.plan.later', 'kept', '$.plan.current.later', 'kept', '$.scratch.later', 'kept');
UPDATE iterations SET data = json_set(data, '$.later', 'kept', '$.checks[0].later', 'kept');
INSERT INTO loops (seq, id, project, owner, parent, state, data, later)
  SELECT 0, 'feedf00d', project, '', '', 'dreaming',
         json_set(data, '$.id', 'feedf00d', '$.state', 'dreaming', '$.finished', 0), later FROM loops;
"""


def _additions(world):
    """Whatever only the newer release knows of."""
    with _database(world) as db:
        found = {"version": db.execute("PRAGMA user_version").fetchall()}
        for table in ("later", "loops", "iterations", "events", "notes"):
            column = "value" if table == "later" else "later"
            found[table] = db.execute(f"SELECT count({column}) FROM {table}").fetchall()
        found["the unknown loop"] = db.execute("SELECT * FROM loops WHERE id = 'feedf00d'").fetchall()
        found["old iterations"] = db.execute("SELECT data FROM iterations WHERE later = 'kept'").fetchall()
        loop = json.loads(db.execute("SELECT data FROM loops WHERE seq = 1").fetchone()[0])
    parts = {name: loop[name] for name in ("settings", "breaker", "plan", "scratch")}
    return found | {name: part.get("later") for name, part in (parts | {"loop": loop}).items()}


def newer_store(rng, options):
    commands = [("status", "--json"), ("status", "--all"), ("report", "feedf00d"), ("logs",), ("stats",), ("diff",)]
    for name, make in both(rng):
        with new_world(f"{name}, in a newer release's store") as world:
            world.furnish({"plan.md": "- [ ] mend the value\n"})
            driver = under_way(make(world), "--plan", "plan.md")
            with _database(world) as db:
                db.executescript(_NEWER)
            additions = _additions(world)
            require(driver.turn(), f"the loop ends: {driver.said[-600:]}")
            with _database(world) as db:
                current = db.execute("SELECT json_extract(data, '$.plan.current.later') FROM loops").fetchall()
            require(current == [("kept",)] * 2, "a field of the current task is lost")
            world.ralph("cancel")
            driver.turn()
            require(driver.resume("--max-iterations", 30), f"no resume: {driver.said[-600:]}")
            world.shell("echo '- [x] mend the value' >plan.md; echo right >value")
            require(not driver.turn(DONE) and world.loop().state == "done", f"not done: {driver.said[-600:]}")
            for command in commands[: 1 if options.short else None]:
                world.ralph(*command)
            for command in [] if options.short else [("cancel",), ("resume", "--agent-cmd", "echo")]:
                world.ralph(*command, "feedf00d", code=2)
            world.require_restorable()
            require_same(_additions(world), additions, "what the newer release wrote")
    return Counter({"drivers": 2})
