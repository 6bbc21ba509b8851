"""`make bench [ARGS=name]`: each figure as a ratio to a baseline that is measured alongside it."""

import os
import platform
import sys

from benchmarks.figures import BENCHMARKS
from benchmarks.growth import growth
from benchmarks.host_overshoot import host_overshoot
from benchmarks.run_overshoot import run_overshoot
from tests.rig.box import Box

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print(f"{'Figure':58}{'Ratio':>7}  {'Target':9}{'Measured / baseline'}")
missed = 0
for benchmark in (*BENCHMARKS, growth, run_overshoot, host_overshoot):
    if sys.argv[1:] and benchmark.__name__ not in sys.argv[1:]:
        continue
    with Box() as box:
        os.environ.clear()
        os.environ.update(box.env)
        os.chdir(box.project)
        for figure in benchmark(box):
            ratio = figure.measured / figure.baseline
            met = ratio >= figure.target if figure.at_least else ratio <= figure.target
            missed += not met
            target = f"{'>=' if figure.at_least else '<='} {figure.target:g}"
            values = f"{figure.measured:,.1f} / {figure.baseline:,.1f} {figure.unit}"
            print(f"{figure.name:58}{ratio:7.2f}  {target:9}{values}{'' if met else '  MISSED'}", flush=True)
sys.exit(bool(missed))
