// A shopping cart. Every amount is a whole number of cents.

export function total(items, percentOff = 0) {
  return 0;
}

export function format(cents) {
  return "";
}
