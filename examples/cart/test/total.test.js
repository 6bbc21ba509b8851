import assert from "node:assert/strict";
import test from "node:test";
import { total } from "../cart.js";

test("adds price times quantity", () => {
  assert.equal(total([{ price: 250, quantity: 2 }, { price: 99, quantity: 1 }]), 599);
});
