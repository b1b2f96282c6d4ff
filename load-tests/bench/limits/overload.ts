import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { check } from '../benchmark.js';
import { withFolder, withProduct } from '../product.js';
import { TabTraffic } from '../traffic/tab-traffic.js';

/** Together they offer 2 GB at once. */
const SENDERS = 256;
const BODY_BYTES = 8e6;

export interface Overload {
  accepted: number;
  refused: number;
  memory_gb: number;
}

/** Many senders post one large body again and again, and heed no `Retry-After`. */
export function overload(seconds: number): Promise<Overload> {
  const traffic = new TabTraffic();
  let body = Buffer.alloc(0);
  while (body.length < BODY_BYTES) body = Buffer.concat([body, ...traffic.begin().lines]);
  return withFolder((folder) =>
    withProduct({ folder }, async (product) => {
      const { client } = product;
      const pool = new Pool(product.url, { connections: SENDERS });
      const result = { accepted: 0, refused: 0, memory_gb: 0 };
      const end = performance.now() + 1000 * seconds;
      const send = async (): Promise<void> => {
        while (performance.now() < end) {
          const reply = await pool.request({ path: '/v1/events', method: 'POST', body });
          await reply.body.dump();
          const isRefusal = reply.statusCode === 429 && 'retry-after' in reply.headers;
          check(isRefusal || reply.statusCode === 202, `status ${reply.statusCode}`);
          result[isRefusal ? 'refused' : 'accepted']++;
        }
      };
      const watch = async (): Promise<void> => {
        while (performance.now() < end) {
          await sleep(100);
          result.memory_gb = Math.max(result.memory_gb, product.memoryBytes() / 1e9);
        }
      };
      try {
        await Promise.all([watch(), ...Array.from({ length: SENDERS }, send)]);
        await client.settle();
        const [scored] = await client.offsets('scorer');
        const acknowledged = result.accepted * traffic.sent.episodes;
        check(scored!.committed === acknowledged, `${scored!.committed} events of ${acknowledged}`);
        check(result.accepted > 0 && result.refused > 0, JSON.stringify(result));
        return result;
      } finally {
        await pool.destroy();
      }
    }),
  );
}
