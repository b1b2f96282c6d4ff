// What the product holds at one moment, from Linux's /proc and its own metrics.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sum } from '../../libs/stats/sum.js';
import { check } from '../bench/benchmark.js';
import type { Product } from '../bench/product.js';
import { familyOf, memoryOf } from '../bench/resources.js';
import type { Measure } from './flatness.js';

const MB = 2 ** 20;

/** A trainer lives for one batch, and takes its memory with it. */
const LASTING: Record<string, string> = {
  'cli/main.js': 'main',
  'warehouse/chdb-endpoint.js': 'ClickHouse',
  'sampling/worker.js': 'sampler',
};

/** Found once, so that a sample fails if one has died: its replacement would begin small again. */
export function lastingOf(product: Product): Map<string, number> {
  const family = familyOf(product.pid);
  return new Map(
    Object.entries(LASTING).map(([entry, name]) => {
      const pid = family.find((one) =>
        readFileSync(`/proc/${one}/cmdline`, 'utf8').includes(entry),
      );
      check(pid !== undefined, `no process runs ${entry}`);
      return [name, pid];
    }),
  );
}

export async function sampleOf(
  product: Product,
  lasting: Map<string, number>,
  data: string,
): Promise<Measure[]> {
  for (const [name, pid] of lasting) check(existsSync(`/proc/${pid}`), `the ${name} process died`);
  const metrics = await (await fetch(`${product.url}/metrics`)).text();
  const heap = /^nodejs_heap_space_size_used_bytes\{space="old"\} (\d+)/m.exec(metrics)![1];
  return [
    { name: 'all processes: memory, MB', kind: 'size', value: product.memoryBytes() / MB },
    ...[...lasting].flatMap(ofProcess),
    { name: 'main: old heap, MB', kind: 'heap', value: Number(heap) / MB },
    { name: 'log: file, MB', kind: 'size', value: bytesIn(join(data, 'log')) / MB },
    { name: 'folder: files, MB', kind: 'shown', value: bytesIn(data) / MB },
  ];
}

function ofProcess([name, pid]: [string, number]): Measure[] {
  const mapped = /^RssFile:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1];
  return [
    { name: `${name}: memory, MB`, kind: 'size', value: memoryOf(pid) / MB },
    { name: `${name}: mapped files, MB`, kind: 'shown', value: Number(mapped) / 1024 },
    { name: `${name}: descriptors`, kind: 'count', value: readdirSync(`/proc/${pid}/fd`).length },
  ];
}

/** ClickHouse removes parts as they are counted. */
function bytesIn(path: string): number {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return stats.size;
    return sum(readdirSync(path).map((name) => bytesIn(join(path, name))));
  } catch {
    return 0;
  }
}
