"""`ralph run`: drives the engine from outside, one agent process per iteration."""
