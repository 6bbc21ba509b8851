"""Aiming `kill -9` at a random moment of a phase, and counting where it really landed."""

import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.stress.world import PATIENCE, new_world, output_of, require

_POLL = 0.001


class Trial:
    """A subclass sets the scene, and says what must hold afterwards."""

    aims = ()  # pairs of a variant and a phase

    def __init__(self, world, rng, variant, aim, with_descendants):
        self.world, self.rng, self.variant, self.aim = world, rng, variant, aim
        self.with_descendants, self.output = with_descendants, ""

    def launch(self):
        """Start the process that is to be killed."""
        raise NotImplementedError

    def phase(self):
        """The phase that the files on disk show it to be in, or nothing."""
        raise NotImplementedError

    def verify(self):
        raise NotImplementedError

    def store_is_open(self):
        return (self.world.state / "ralph.db-wal").exists()

    def in_any_order(self, *steps):
        """A rollback and a resume each clear up after a crash, and neither may lean on the other."""
        for step in self.rng.sample(steps, len(steps)):
            step()


def _frozen(process):
    """Stop a process and its descendants, so that the phase seen is the phase killed. Parents come first."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        give_up = time.monotonic() + 2
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE) and time.monotonic() < give_up:
            time.sleep(_POLL / 4)
        return [process, *(member for child in process.children() for member in _frozen(child))]
    return []


def _is_ralph(process):
    with suppress(psutil.NoSuchProcess):
        return any(word == "ralph_hooks" or word.endswith("/hook.py") for word in process.cmdline())
    return False


def _signal(processes, how):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            how(process)


def _strike(trial, process):
    """Returns the phase that was hit."""
    family = _frozen(psutil.Process(process.pid)) if process.poll() is None else []
    trial.world.cleanup.callback(_signal, family, psutil.Process.kill)
    ralph = [member for member in family if _is_ralph(member)][:1]
    phase = trial.phase() if ralph else None
    _signal(family if trial.with_descendants else ralph, psutil.Process.kill)
    _signal(family, psutil.Process.resume)
    return phase


def _watch(trial, process):
    """The time and the phase, again and again until the process ends."""
    give_up = time.monotonic() + PATIENCE
    while process.poll() is None:
        require(time.monotonic() < give_up, "it hangs")
        yield time.monotonic(), trial.phase()
        time.sleep(_POLL)


def _attempt(trial, process, delay):
    """Kill once `delay` seconds have been spent in the phase. Returns the phase hit, and the time that was spent."""
    aim, spent, last = trial.aim, 0, None
    for now, phase in _watch(trial, process):
        spent, last = spent + (now - last if last else 0), now if phase == aim else None
        if phase == aim and spent >= delay:
            return _strike(trial, process), spent
    return None, spent


def campaign(kind, rng, kills):
    """Go on until `kills` have landed inside the phases, and at least one in each if there are enough."""
    tally, spans, aims = Counter(), {}, rng.sample(kind.aims, len(kind.aims))
    for number in range(kills):
        (variant, aim), with_descendants = aims[number % len(aims)], rng.random() < 0.5
        how = "with descendants" if with_descendants else "alone"
        for _ in range(12):
            # The first try measures the phase, by outlasting it.
            share = rng.random()
            delay = share * spans.get((variant, aim), spans.get(aim, float("inf")))
            with new_world(f"{variant}, killed {how} {share:.0%} into '{aim}'") as world:
                trial = kind(world, rng, variant, aim, with_descendants)
                process = trial.launch()
                hit, spent = _attempt(trial, process, delay)
                trial.output = output_of(process)
                if hit or delay < float("inf"):
                    trial.verify()
            if hit == aim:
                tally.update(["kills", how, f"in {hit}"])
                break
            if not hit:
                spans[variant, aim] = spent
                spans.setdefault(aim, spent)
        else:
            require(False, f"no kill lands in '{aim}' ({variant})")
    return tally


def send(process, payload):
    with suppress(BrokenPipeError), process.stdin:  # a hook with no loop does not read its event
        process.stdin.write(payload)
    process.stdin = None
    return process
