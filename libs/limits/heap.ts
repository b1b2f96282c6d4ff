import { collectGarbage, heapRoom } from '../memory/headroom.js';
import { MIB, Overloaded, PastLimit } from './limits.js';

/** A small body may use some of the heap's margin, so that the proxy still answers beside a full rewarder. */
const SMALL = { bytes: MIB, margin: 0.1 };

/** About what an idle pipeline holds. */
const IDLE_BYTES = 96 * MIB;

/** A collection stops the event loop, so after one it is left alone for this many times as long. */
const REST_FACTOR = 5;
let restsUntil = 0;

function fits(bytes: number): boolean {
  const { usable, free } = heapRoom();
  return bytes <= free + (bytes <= SMALL.bytes ? SMALL.margin * usable : 0);
}

/**
 * Throws unless the heap can take this much more. V8 ends the process when it runs out, so whatever
 * turns a body into objects asks first.
 */
export function requireHeap(bytes: number): void {
  if (fits(bytes)) return;
  const { usable } = heapRoom();
  if (bytes > Math.max(usable - IDLE_BYTES, usable / 4)) {
    throw new PastLimit(
      `the body would take about ${Math.ceil(bytes / MIB)} MiB of memory to read, which is past ` +
        "the limit of this process's heap: send less at once, or raise its --max-old-space-size",
    );
  }
  const start = performance.now();
  if (start >= restsUntil) {
    collectGarbage();
    restsUntil = start + (1 + REST_FACTOR) * (performance.now() - start);
  }
  if (!fits(bytes)) throw new Overloaded("Node's heap has no room for this body now");
}
