"""The real hosts, a scripted model and a throw-away home: for the tests, the demo and the benchmarks."""
