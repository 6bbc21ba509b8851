import assert from "node:assert/strict";
import test from "node:test";
import { format } from "../cart.js";

test("shows dollars and cents", () => {
  assert.equal(format(123405), "$1,234.05");
});
