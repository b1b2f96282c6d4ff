import { expect, it } from '@jest/globals';
import { bareProxy, standIn } from '../../test/stand-in-server.js';
import type { Inference } from '../records/types.js';
import { assign, splitOf } from '../release/assignment.js';
import { initialRelease, type Cycle } from '../release/release.js';

const CANDIDATE = 'default-0001';
const canary = (share: number) =>
  ({
    phase: 'canary',
    candidate: { type: 'checkpoint_published', checkpoint: CANDIDATE, content_hash: 'h' },
    canary: { checkpoint: CANDIDATE, rollout_id: CANDIDATE, share },
  }) as Cycle;

async function gateway(alone = true) {
  const { url, requests } = await standIn('vllm', () => {
    const tool_calls = [{ id: `c${requests.length}`, function: { name: 'read' } }];
    return { choices: [{ message: { role: 'assistant', tool_calls }, finish_reason: 'stop' }] };
  });
  const policies = { default: { derive: { tool_calls: false } } };
  const proxy = await bareProxy({ model: { url }, policies }, alone);
  return { ...proxy, requests, inferences: proxy.events as Inference[] };
}

it.each(['user', 'conversation'])('gives a %s its assignment during a canary', async (unit) => {
  const { post, release, requests, inferences } = await gateway();
  release.cycle = canary(0.5);
  const split = splitOf({ ...initialRelease('default'), ...release }, () => null);
  const ids = Array.from({ length: 20 }, (_, index) => String(index));
  for (const id of ids) await post({ prompt: 'p' }, { headers: { [`x-onpolicy-${unit}`]: id } });
  const assigned = ids.map((id) => assign(split, { user_id: id }));
  expect(inferences).toMatchObject(assigned.map(({ model, ...fields }) => fields));
  expect(new Set(inferences.map(({ arm, rollout_id }) => `${arm} ${rollout_id}`))).toEqual(
    new Set([`live ${CANDIDATE}`, `canary ${CANDIDATE}`]),
  );
  expect(requests.map(({ body }) => body.model)).toEqual(
    assigned.map(({ arm }) => (arm === 'canary' ? `${CANDIDATE}.h` : 'coder')),
  );
});

it.each([
  ['its memory', true, {}],
  ["a tool call's id", false, {}],
  ['its name', false, { 'x-onpolicy-episode': 'e' }],
])('keeps an episode, by %s, where it began while that serves', async (_, alone, headers) => {
  const routesThrough = async (...cycles: Cycle[]) => {
    const { post, release, inferences } = await gateway(alone);
    const messages: object[] = [{ role: 'user', content: 'go' }];
    for (release.cycle of cycles) {
      const reply = await post({ messages, user: 'ada' }, { headers });
      const { choices } = (await reply.json()) as { choices: { message: object }[] };
      messages.push(choices[0]!.message, { role: 'tool', content: '' });
    }
    return inferences.map(({ checkpoint, arm, rollout_id }) => [checkpoint, arm, rollout_id]);
  };
  const none: Cycle = { phase: 'collecting' };
  expect(await routesThrough(none, canary(1))).toEqual([
    ['base', 'live', null],
    ['base', null, null],
  ]);
  expect(await routesThrough(canary(1), canary(0), none)).toEqual([
    [CANDIDATE, 'canary', CANDIDATE],
    [CANDIDATE, null, null],
    ['base', null, null],
  ]);
});
