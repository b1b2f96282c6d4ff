import { afterAll, expect, it } from '@jest/globals';
import { startChatServer, type ChatReply } from '../../test/chat-server.js';
import { Critic } from './critic.js';
import { hintSettings } from './settings.js';

let reply: ChatReply;
const server = await startChatServer(() => reply);
afterAll(() => server.stop());
const settings = hintSettings.parse({ critic: { url: server.url, model: 'critic' } }).critic!;

const review = (critic: Critic, episode_id: string) =>
  critic.review(
    { conversation_id: 'c', episode_id, inference_ids: ['a', 'b'] },
    () => Promise.resolve('{}'),
    new AbortController().signal,
  );

/** What one batch's critic makes of these answers in turn. */
async function hear(...replies: ChatReply[]) {
  const warnings: string[] = [];
  const critic = new Critic(settings, (message) => warnings.push(message));
  const hints = [];
  for (const [at, next] of replies.entries()) {
    reply = next;
    hints.push(...(await review(critic, `episode ${at}`)));
  }
  return { hints: hints.map(({ inference_id, text }) => [inference_id, text]), warnings };
}

const GOOD = String.raw`Here: {"step": "2", "hint": " Use {}\ud800 "}.`;

it('reads a step and its hint, or that none was at fault', async () => {
  expect(await hear(GOOD, '{"step": null}')).toEqual({
    hints: [['b', 'Use {}\uFFFD']],
    warnings: [],
  });
});

it.each([
  '',
  'Step 2.',
  '{"step": 0, "hint": "x"}',
  '{"step": 3, "hint": "x"}',
  '{"step": 1}',
  `<think>${GOOD}`,
])('takes no hint from %j', async (answer) => {
  expect(await hear(answer)).toEqual({
    hints: [],
    warnings: [expect.stringContaining('one of the steps')],
  });
});

it('is asked once about an episode, and about max_episodes in all, as sealings begin again', async () => {
  const critic = new Critic({ ...settings, max_episodes: 2 }, () => undefined);
  const before = server.requests.length;
  reply = GOOD;
  const counts = [];
  for (const episode of ['x', 'x', 'y', 'z', 'x'])
    counts.push((await review(critic, episode)).length);
  expect(counts).toEqual([1, 1, 1, 0, 1]);
  expect(server.requests).toHaveLength(before + 2);
});

it('is asked no more after five failures in a row', async () => {
  const failures = (count: number) => Array<ChatReply>(count).fill({ status: 401 });
  const { hints, warnings } = await hear(...failures(4), GOOD, ...failures(5), GOOD);
  expect(hints).toHaveLength(1);
  expect(warnings.slice(7)).toEqual([
    "the critic's model answered 401; check hints.critic.api_key",
    "the critic's model answered 401; check hints.critic.api_key; the batch goes on without it",
  ]);
});
