import { totalmem } from 'node:os';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { resourceLimits } from 'node:worker_threads';
import { sum } from '../stats/sum.js';

/** The container's limit or else the machine's memory. ClickHouse and the file cache need the rest. */
const OWN_BYTES = 0.5 * Math.min(totalmem(), process.constrainedMemory() || Infinity);
const FULLEST_HEAP = 0.85;

/** Part of the heap's limit is the young generation's, where nothing can stay. A main thread's is 48 MB. */
const YOUNG_BYTES = (resourceLimits.maxYoungGenerationSizeMb ?? 48) * 2 ** 20;

/** What one thread holds, garbage included. */
export interface MemoryUse {
  heapShare: number;
  /** In its heap and outside. */
  bytes: number;
}

export function memoryUse(): MemoryUse {
  const { used_heap_size, heap_size_limit, external_memory } = getHeapStatistics();
  const heapShare = used_heap_size / (heap_size_limit - YOUNG_BYTES);
  return { heapShare, bytes: used_heap_size + external_memory };
}

/** What this thread's heap may hold before it counts as nearly full, and how much of that is left. */
export function heapRoom(): { usable: number; free: number } {
  const { used_heap_size, heap_size_limit } = getHeapStatistics();
  const usable = FULLEST_HEAP * (heap_size_limit - YOUNG_BYTES);
  return { usable, free: usable - used_heap_size };
}

export function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
}

/** Why a process should take on no more, if so. Open episodes and their ids are what grows. */
export function memoryShortage(threads: MemoryUse[], ownBytes = OWN_BYTES): string | null {
  if (threads.some(({ heapShare }) => heapShare > FULLEST_HEAP)) {
    return "Node's heap is nearly full: shorten the policies' windows, or raise --max-old-space-size";
  }
  return sum(threads.map(({ bytes }) => bytes)) > ownBytes
    ? "the process holds half of the machine's memory until ids expire: shorten dedup_horizon for those to come"
    : null;
}

/** Whether this process can take more events. */
export class Headroom {
  /** The last word of its other threads, whose heaps this one cannot see. */
  elsewhere: MemoryUse[] = [];

  shortage(): string | null {
    return memoryShortage([memoryUse(), ...this.elsewhere]);
  }
}

const LARGE_HEAP_BYTES = 500 * 2 ** 20;
const SWEEP_MS = 30_000;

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

  // While events are refused little is allocated, so garbage alone could keep them refused. The
  // bound is lower than the refusal's, since another thread holds a part.
  setInterval(() => {
    if (memoryShortage([memoryUse()], 0.9 * OWN_BYTES)) collectGarbage();
  }, SWEEP_MS).unref();
}
