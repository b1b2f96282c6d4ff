import type { Pool } from 'undici';
import type { Receipt } from '../../../libs/events/body.js';
import { check } from '../benchmark.js';

/** Resolves once the gateway has acknowledged every line. */
export async function postEvents(pool: Pool, lines: Buffer[]): Promise<void> {
  const request = { path: '/v1/events', method: 'POST', body: Buffer.concat(lines) };
  const { statusCode, body } = await pool.request(request);
  const receipt = (await body.json()) as Receipt;
  if (statusCode === 202 && receipt.rejected.length === 0) return;
  check(false, `status ${statusCode}, ${JSON.stringify(receipt).slice(0, 500)}`);
}
