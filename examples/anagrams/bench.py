"""Time the grouping of some made-up words. The last number that this prints is the one to lower."""

import random
import time

from anagrams import group

letters = random.Random(1)
words = ["".join(letters.choices("aeinorstl", k=6)) for _ in range(600)]

start = time.perf_counter()
groups = group(words)
milliseconds = 1000 * (time.perf_counter() - start)
print(f"{len(groups)} groups in {milliseconds:.2f} ms")
