"""The test guard: which files decide what "the tests pass" means, and running the checks without changes to them."""
