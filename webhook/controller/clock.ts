let last = 0;

/** Wall-clock milliseconds that never go back or repeat, so that "after" is always decidable. */
export function now(): number {
  last = Math.max(last + 0.001, performance.timeOrigin + performance.now());
  return last;
}
