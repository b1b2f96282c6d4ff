import { totalmem } from 'node:os';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { resourceLimits } from 'node:worker_threads';

/** The container's limit or else the machine's memory. ClickHouse and the file cache need the rest. */
const OWN_BYTES = 0.5 * Math.min(totalmem(), process.constrainedMemory() || Infinity);
const FULLEST_HEAP = 0.85;

/** Part of the heap's limit is the young generation's, where nothing can stay. A main thread's is 48 MB. */
const YOUNG_BYTES = (resourceLimits.maxYoungGenerationSizeMb ?? 48) * 2 ** 20;

/** Why this process should take on no more, if so. Open episodes and their ids are what grows. */
export function memoryShortage(
  { used_heap_size, heap_size_limit, external_memory } = getHeapStatistics(),
  ownBytes = OWN_BYTES,
): string | null {
  if (used_heap_size > FULLEST_HEAP * (heap_size_limit - YOUNG_BYTES)) {
    return "Node's heap is nearly full: shorten the policies' windows, or raise --max-old-space-size";
  }
  return used_heap_size + external_memory > ownBytes
    ? "the process holds half of the machine's memory until ids expire: shorten dedup_horizon for those to come"
    : null;
}

/** Whether this process can take more events. */
export class Headroom {
  /** The last word of another thread, whose heap this one cannot see. */
  elsewhere: string | null = null;

  shortage(): string | null {
    return this.elsewhere ?? memoryShortage();
  }
}

const LARGE_HEAP_BYTES = 500 * 2 ** 20;

/**
 * Left alone, V8 lets a heap grow to four times what is alive before it collects. That saves much
 * time while the heap is small, and costs gigabytes once it is not.
 */
export function keepLargeHeapTight(): void {
  let isTight = false;
  setInterval(() => {
    const isLarge = getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES;
    if (isLarge !== isTight) setFlagsFromString(`--heap-growing-percent=${isLarge ? 15 : 0}`);
    isTight = isLarge;
  }, 1000).unref();
}
