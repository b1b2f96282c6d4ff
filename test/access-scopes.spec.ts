import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { idWithin, prefixOf } from '../libs/access/ids.js';
import { Client } from '../libs/client/client.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import type { Assignment } from '../libs/release/assignment.js';
import { scopePolicyName } from '../libs/scopes/names.js';
import { Onpolicy } from '../libs/sdk/index.js';
import { completion, inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { bearer, keysFor } from './keys.js';
import { log as logRecord, logs, span, traceId, traces } from './otlp.js';
import { startQuotingServer } from './quoting-server.js';
import { ReleaseStory } from './release-events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

const { keys, access } = keysFor({
  acme: { roles: ['admin'], scope: 'acme' },
  zeta: { roles: ['admin'], scope: 'zeta' },
});
const [OWN, OTHER] = [scopePolicyName('tab', 'acme'), scopePolicyName('tab', 'zeta')];

const EXAMPLES = [`${prefixOf('acme')}c`, `${prefixOf('zeta')}c`, 'c'].map((conversation_id) => ({
  conversation_id,
  episode_id: 'e',
}));

let pipeline: RunningPipeline;
let server: Awaited<ReturnType<typeof startQuotingServer>>;
let log: LmdbLog;
let acme: Client;
let zeta: Client;

const convention = (scope: string) =>
  toMessage({
    ...{ type: 'convention', policy: 'tab', scope, id: `of-${scope}`, text: 'Use tabs.' },
    ...{ language: 'go', kind: 'indent', written: ' ', preferred: '\t', derived_at: 1 },
    ...{ corrected: 9, occasions: 9, contradicted: 0, users: 3, examples: [], shown: 0 },
    ...{ held_out: 0, gain: null, gain_low: null, gain_high: null },
    ...{ retired_at: null, retired_reason: null },
  });

beforeAll(async () => {
  const open = jest.spyOn(LmdbLog, 'open');
  server = await startQuotingServer();
  pipeline = await runPipeline(
    {
      access,
      model: { url: server.url },
      policies: { tab: { scope_adapters: {}, conventions: { hold_out: 0.5 }, taste: {} } },
    },
    ['gateway', 'scorer', 'rewarder', 'warehouse'],
  );
  [acme, zeta] = [new Client(pipeline.url, keys.acme), new Client(pipeline.url, keys.zeta)];
  log = await (open.mock.results[0]!.value as Promise<LmdbLog>);
  await log.append([
    ...[OWN, OTHER].map((policy) =>
      toMessage({ type: 'scope_founded', policy, at: 1, reason: 'r' }),
    ),
    toMessage({ type: 'training_failed', policy: 'tab', batch_id: 'b', reason: 'r' }),
    toMessage({
      ...{ type: 'training_halted', policy: 'tab', checkpoint: null, reason: 'r' },
      examples: EXAMPLES,
    }),
    convention('acme'),
    convention('zeta'),
  ]);
});
afterAll(async () => {
  await Promise.all([acme.close(), zeta.close(), pipeline.stop()]);
  server.close();
});

async function call(path: string, body?: unknown, headers = {}) {
  const all = { ...bearer(keys.acme), ...headers };
  const response = await (body
    ? pipeline.post(path, body, all)
    : fetch(pipeline.url + path, { headers: all }));
  return { status: response.status, headers: response.headers, text: await response.text() };
}

describe('a key with a scope', () => {
  it('puts its scope on each event, and is refused any other', async () => {
    const { accepted, rejected } = await acme.send([
      ...completion('plain', 'accepted'),
      inference('own', { policy: OWN }),
      inference('named', { scope: 'zeta' }),
      inference('borrowed', { policy: OTHER }),
    ]);
    expect([accepted, ...rejected.map(({ error }) => error)]).toEqual([
      4,
      'scope: the key is confined to "acme", got "zeta"',
      expect.stringContaining('was assigned for, got "acme"'),
    ]);
    expect(await pipeline.query('SELECT conversation_id, scope FROM episodes')).toEqual([
      { conversation_id: `${prefixOf('acme')}plain`, scope: 'acme' },
    ]);
  });

  it("cannot forestall, steer or close another scope's episode, whose ids it knows", async () => {
    const meddle = (episode: string, conversation_id: string) =>
      acme.send([
        inference(episode, { conversation_id, policy: 'tab', checkpoint: 'forged' }),
        signal('suggestion', episode, { conversation_id, outcome: 'rejected' }),
        signal('close', episode, { conversation_id, episode_id: null }),
      ]);
    for (const [episode, sender, stored] of [
      ['by-key', zeta, `${prefixOf('zeta')}by-key`],
      ['by-field', pipeline.client, 'by-field'],
    ] as const) {
      const [opening, ...rest] = completion(episode, 'accepted', { scope: 'zeta' });
      await sender.send([opening!]);
      await meddle(episode, stored);
      await sender.send(rest);
    }
    const query = `SELECT checkpoint, suggestion_outcome AS outcome FROM episodes WHERE scope = 'zeta'`;
    expect(await pipeline.query(query)).toEqual(
      Array(2).fill({ checkpoint: 'base', outcome: 'accepted' }),
    );
  });

  it('reads only its own rewards, and the releases that serve it', async () => {
    const sdk = new Onpolicy({ url: pipeline.url, key: keys.zeta });
    const seen: unknown[] = [];
    for await (const { episode_id, scope } of sdk.rewards({
      follow: false,
      limit: 1,
      include: 'tokens',
    })) {
      seen.push(`${scope} ${episode_id}`);
    }
    for await (const { policy } of sdk.checkpoints({ follow: false })) seen.push(policy);
    await sdk.close();
    expect(seen).toEqual(['zeta by-key', 'zeta by-field', OTHER, 'tab', 'tab']);
    const { scopes } = JSON.parse((await call('/v1/policies/tab/split')).text) as {
      scopes: object;
    };
    expect(Object.keys(scopes)).toEqual([OWN]);
    expect((await call(`/v1/rewards?policy=${OTHER}`)).status).toBe(400);
    expect((await call('/v1/rewards?policy=none')).text).not.toContain(OTHER);
  });

  it("sees only its own among a shared policy's examples", async () => {
    expect(JSON.parse((await call('/v1/checkpoints')).text)).toMatchObject({
      records: [{}, {}, { type: 'training_halted', examples: EXAMPLES.slice(0, 1) }],
    });
  });

  it('has only its own episodes explained', async () => {
    expect(await acme.explain('plain', 'plain')).toMatchObject({ checkpoint: 'base' });
    await expect(zeta.explain('plain')).rejects.toThrow('there is no episode "plain": an episode');
    await expect(zeta.explain(`${prefixOf('acme')}plain`)).rejects.toThrow(': an episode begins');
    expect(await zeta.explain('by-field')).toMatchObject({ conversation_id: 'by-field' });
  });

  it('is shown the conventions that the proxy would draw, however it spells the id', async () => {
    const select = (conversation_id: string) =>
      call('/v1/policies/tab/conventions/selection', { scope: 'acme', conversation_id });
    await eventually(async () => expect((await select('c')).text).toContain('of-acme'));
    const ids = Array.from({ length: 12 }, (_, index) => `c${index}`);
    const drawn = async (prefix: string) =>
      (await Promise.all(ids.map((id) => select(prefix + id)))).map(({ text }) => text);
    const bare = await drawn('');
    expect(new Set(bare).size).toBe(2);
    expect(bare).toEqual(await drawn(prefixOf('acme')));
  });

  it('lists and marks only its own conventions', async () => {
    expect((await acme.conventions()).map(({ scope }) => scope)).toEqual(['acme']);
    const mark = (id: string) => acme.markConvention('tab', id, { action: 'delete' });
    await expect(mark('of-zeta')).rejects.toThrow('has no convention');
    expect(await mark('of-acme')).toMatchObject({ status: 'deleted' });
  });

  it('is assigned and operates its own policy', async () => {
    expect((await call('/v1/policies/tab/assignment?user_id=u')).text).toContain(
      `"policy":"${OWN}"`,
    );
    expect(await acme.policy(OWN)).toMatchObject({ name: OWN });
  });

  it("draws one lot for a conversation in the proxy, the assignment and the SDK's router", async () => {
    const story = new ReleaseStory({ canary: { unit: 'conversation', holdback: 0.5 } }, OWN);
    await log.append(story.canary().events.map((event) => toMessage(event)));
    const sdk = new Onpolicy({ url: pipeline.url, key: keys.acme });
    const router = await sdk.router('tab');
    await sdk.close();
    const ids = Array.from({ length: 16 }, (_, index) => `lot-${index}`).sort();
    const asked: Assignment[] = [];
    for (const id of ids) {
      const chat = { model: 'tab', messages: [{ role: 'user', content: 'hi' }] };
      await call('/v1/chat/completions', chat, { 'x-onpolicy-conversation': id });
      const { text } = await call(`/v1/policies/tab/assignment?conversation_id=${id}`);
      asked.push(JSON.parse(text) as Assignment);
    }
    const served = await pipeline.query(
      `SELECT arm FROM inferences WHERE conversation_id LIKE '%lot-%' ORDER BY conversation_id`,
    );
    expect(served).toEqual(asked.map(({ arm }) => ({ arm })));
    expect(new Set(asked.map(({ arm }) => arm)).size).toBeGreaterThan(1);
    expect(ids.map((conversation_id) => router.assign({ conversation_id }))).toEqual(asked);
  });

  const prompt = { model: 'tab', prompt: 'def' };
  it.each<[string, unknown?, object?]>([
    ['/sql?query=SELECT 1'],
    ['/v1/conventions?scope=zeta'],
    ['/v1/taste?scope=zeta'],
    ['/v1/taste/pairs?scope=zeta'],
    ['/v1/policies/tab/assignment?user_id=u&scope=zeta'],
    ['/v1/policies/tab/conventions/selection', { scope: 'zeta', conversation_id: 'c' }],
    [`/v1/policies/${OTHER}`],
    [`/v1/policies/${OTHER}/checkpoints/c/files`],
    [`/v1/policies/${OTHER}/requests`, { action: 'pause', reason: 'r' }],
    ['/v1/checkpoints', { type: 'training_failed', policy: OTHER, batch_id: 'b', reason: 'r' }],
    ['/v1/checkpoints', { type: 'training_failed', policy: 'tab', batch_id: 'b', reason: 'r' }],
    ['/v1/completions', prompt, { 'x-onpolicy-scope': 'zeta' }],
    ['/v1/completions', { ...prompt, lora_path: `${OTHER}-0001` }],
  ])('is refused request %#, to %s', async (...request) => {
    const [path, body, headers] = request;
    expect((await call(path, body, headers)).status).toBe(403);
  });

  it('is proxied under its own policy, and its key goes no further', async () => {
    const chat = { model: 'tab', messages: [{ role: 'user', content: 'hi' }] };
    const { headers } = await call('/v1/chat/completions', chat, {
      'x-onpolicy-conversation': 'chat',
    });
    const conversation_id = headers.get('x-onpolicy-conversation');
    const episode = headers.get('x-onpolicy-episode')!;
    expect(conversation_id).toBe(`${prefixOf('acme')}chat`);
    // Either spelling of the conversation finds the episode.
    await acme.send([
      signal('suggestion', episode, { conversation_id: 'chat', outcome: 'accepted' }),
      signal('close', episode, { conversation_id }),
    ]);
    const query = `SELECT policy, scope, suggestion_outcome FROM episodes WHERE episode_id = '${episode}'`;
    expect(await pipeline.query(query)).toEqual([
      { policy: OWN, scope: 'acme', suggestion_outcome: 'accepted' },
    ]);
    expect(server.heard.join()).toContain('"content":"hi"');
    expect(server.heard.join()).not.toContain(keys.acme);
  });

  it('has its follow-up joined when it hands back the id that the proxy gave', async () => {
    const ask = (conversation: string, ...texts: string[]) => {
      const messages = texts.map((content, at) => ({
        role: at % 2 ? 'assistant' : 'user',
        content,
      }));
      const named = { 'x-onpolicy-conversation': conversation };
      return call('/v1/chat/completions', { model: 'tab', messages }, named);
    };
    const { headers } = await ask('echoed', 'hi');
    await ask(headers.get('x-onpolicy-conversation')!, 'hi', 'hello', 'that is wrong');
    expect(await pipeline.query(`SELECT episode_id FROM signals WHERE type = 'follow_up'`)).toEqual(
      [{ episode_id: headers.get('x-onpolicy-episode') }],
    );
  });

  it("keeps its scope in OTLP, and joins no other scope's trace", async () => {
    const named = { 'gen_ai.conversation.id': 'traced' };
    await pipeline.post('/v1/traces', traces([span(1, 0, 'chat', named)]), bearer(keys.zeta));
    const score = { 'gen_ai.evaluation.name': 'meddling', 'gen_ai.evaluation.score.value': 1 };
    await call(
      '/v1/logs',
      logs([logRecord('gen_ai.evaluation.result', 101, score, { traceId: traceId(1) })]),
    );
    const posing = await call(
      '/v1/traces',
      traces([span(2, 0, 'chat', named)], { 'onpolicy.scope': 'zeta' }),
    );
    expect(posing.text).toContain('the key is confined to');
    await call('/v1/traces', traces([span(3, 0, 'chat', named)]));
    expect(
      await pipeline.query(
        `SELECT scope, conversation_id FROM inferences WHERE conversation_id LIKE '%traced' ORDER BY scope`,
      ),
    ).toEqual(
      ['acme', 'zeta'].map((scope) => ({ scope, conversation_id: `${prefixOf(scope)}traced` })),
    );
    expect(
      await pipeline.query(`SELECT conversation_id FROM signals WHERE name = 'meddling'`),
    ).toEqual([{ conversation_id: prefixOf('acme') + traceId(1) }]);
  });

  it('keeps the longest ids apart, and within the limit', async () => {
    const ids = ['a', 'b'].map((last) => last.padStart(256, 'c'));
    const stored = ids.map((id) => idWithin('acme', id));
    expect(new Set(stored).size).toBe(2);
    const events = stored.map((conversation_id) => inference('long', { conversation_id }));
    expect(await acme.send(events)).toEqual({ accepted: 2, rejected: [] });
  });
});
