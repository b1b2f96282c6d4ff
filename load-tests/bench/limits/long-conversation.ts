import { randomUUID } from 'node:crypto';
import type { EventInput } from '../../../libs/events/input.js';
import { check } from '../benchmark.js';
import type { Product } from '../product.js';

const EVENTS_PER_REQUEST = 1000;

/**
 * The pipeline's CPU for each event of conversations with this many turns. All turns stay open until
 * their conversation closes, and each follow-up has to find its episode.
 */
export async function eventMicroseconds(
  product: Product,
  { conversations, turns }: { conversations: number; turns: number },
): Promise<number> {
  const scope = randomUUID();
  const events = Array.from({ length: conversations }, () => conversationOf(scope, turns)).flat();
  const { client } = product;
  const before = product.cpuSeconds();
  for (let at = 0; at < events.length; at += EVENTS_PER_REQUEST) {
    await client.send(events.slice(at, at + EVENTS_PER_REQUEST));
  }
  await client.settle();
  const spent = product.cpuSeconds() - before;
  const [found] = await client.rows<{ episodes: number }>(
    `SELECT count() AS episodes FROM episodes WHERE scope = '${scope}' AND reward = -0.5`,
  );
  check(found!.episodes === conversations * turns, `${found!.episodes} episodes`);
  return (1e6 * spent) / events.length;
}

function conversationOf(scope: string, turns: number): EventInput[] {
  const conversation_id = randomUUID();
  const turn = (): EventInput[] => [
    { type: 'inference', id: randomUUID(), conversation_id, scope, checkpoint: 'base' },
    { type: 'follow_up', id: randomUUID(), conversation_id, dissatisfied: 1 },
  ];
  const close: EventInput = { type: 'close', id: randomUUID(), conversation_id };
  return [...Array.from({ length: turns }, turn).flat(), close];
}
