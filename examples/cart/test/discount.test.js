import assert from "node:assert/strict";
import test from "node:test";
import { total } from "../cart.js";

test("rounds to the nearest cent", () => {
  assert.equal(total([{ price: 999, quantity: 1 }], 10), 899);
});

test("refuses more than 100 percent", () => {
  assert.throws(() => total([], 101), RangeError);
});
