import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, describe, expect, it } from '@jest/globals';
import type { EventInput } from '../libs/events/input.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { scopePolicyName } from '../libs/scopes/names.js';
import { onpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { runPipeline } from './running-pipeline.js';
import { migratedFolder, scratchFolder } from './scratch.js';

const HELPFUL = 'Write `logger.info` instead of `console.log`.';
const HARMFUL = 'Write `var` instead of `const`.';
const OTHER_TEAMS = 'Write `audit.note` instead of `console.log`.';

/** A model that repeats its prompt, and has a token for each character of it. */
const tokensOf = (text: string) => [...text].map((character) => character.charCodeAt(0));
const server = createServer(async (request, response) => {
  response.setHeader('content-type', 'application/json');
  if (request.method === 'GET') {
    return void response.end(JSON.stringify({ data: [{ id: 'coder', owned_by: 'vllm' }] }));
  }
  const body = (await json(request)) as { prompt?: string; messages?: { content: string }[] };
  const text = body.prompt ?? body.messages![0]!.content;
  const prompt_token_ids = tokensOf(text);
  const said = body.messages
    ? { message: { role: 'assistant', content: text }, logprobs: { content: [{ logprob: -1 }] } }
    : { text, prompt_token_ids, logprobs: { token_logprobs: [-1] } };
  const choice = { index: 0, finish_reason: 'stop', token_ids: [1], ...said };
  response.end(JSON.stringify({ prompt_token_ids, choices: [choice] }));
}).listen(0, '127.0.0.1');
await once(server, 'listening');

const { scopes } = new DocExamples('docs/conventions.md')
  .config('conventions:')
  .policies.get('default')!.conventions!;
const [SHOP, BANK] = scopes as [string, string];
/** The shop has a policy of its own, and the bank has none. */
const SHOPS_OWN = scopePolicyName('tab', SHOP);
const data = scratchFolder();
migratedFolder(join(data, 'warehouse'));
const log = await LmdbLog.open({ folder: join(data, 'log') });
await log.append([
  toMessage({ type: 'scope_founded', policy: SHOPS_OWN, at: 0, reason: 'seeded' }),
]);
await log.close();
const pipeline = await runPipeline({
  data,
  follow_ups: { classifier: 'small' },
  model: { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
  policies: {
    tab: {
      scope_adapters: {},
      conventions: { scopes: [SHOP, BANK, 'shy'], interval: '1s', hold_out: 0.5 },
    },
  },
});
const { client } = pipeline;
afterAll(async () => {
  await pipeline.stop();
  server.close().closeAllConnections();
});

/** Six episodes, in each of which the user corrects the assistant, after a first check that shows nothing. */
function corrected(
  name: string,
  correct: (text: string) => string,
  own: object,
  check: object = {},
) {
  return [1, 2, 3, 4, 5, 6].flatMap((n): EventInput[] => {
    const episode = `${name}-${n}`;
    const before = `import { load } from './store';\n`;
    const after = `${before}const item = load(key, \`${episode}\`);\nconsole.log('loaded', item.id, key);\n`;
    const texts = { edit_id: `${episode}-edit`, before, after, ...check };
    return [
      inference(episode, { policy: 'tab', user_id: `user-${n % 2}`, ...own }),
      signal('edit', episode, { path: '*.ts' }),
      signal('edit_check', episode, { ...texts, id: 'first', current: after }),
      signal('edit_check', episode, { ...texts, episode_id: undefined, current: correct(after) }),
      signal('close', episode),
    ];
  });
}

async function complete(scope: string, id: string): Promise<string> {
  const headers = { 'x-onpolicy-scope': scope, 'x-onpolicy-episode': id };
  const reply = await pipeline.post('/v1/completions', { model: 'tab', prompt: 'load(' }, headers);
  return ((await reply.json()) as { choices: [{ text: string }] }).choices[0].text;
}

async function select(scope: string, conversation_id: string) {
  const reply = await pipeline.post(
    `/v1/policies/${scope === SHOP ? SHOPS_OWN : 'tab'}/conventions/selection`,
    {
      scope,
      conversation_id,
    },
  );
  return (await reply.json()) as { text: string; attributes: Record<string, string> };
}

const find = async (scope: string, text: string) =>
  (await client.conventions({ scope, deleted: true }))[0]!.conventions.find(
    (one) => one.text === text,
  )!;

describe('conventions, through the proxy and the pipeline', () => {
  it("derives each scope's from its own checks, and none from private or unlisted ones", async () => {
    const shop = (text: string) =>
      text.replace('console.log', 'logger.info').replace('const', 'var');
    const receipt = await client.send([
      ...corrected('hidden', shop, { scope: 'shy' }, { private: true, survival: 0.8 }),
      ...corrected('half-hidden', shop, { scope: 'shy', private: true }),
      ...corrected('crossed', shop, { scope: 'shy' }, { scope: SHOP }),
      ...corrected('unlisted', shop, { scope: 'unlisted' }),
      ...corrected('nobody', shop, {}),
      ...corrected('shop', shop, { scope: SHOP }),
      ...corrected('bank', (text) => text.replace('console.log', 'audit.note'), { scope: BANK }),
    ]);
    expect(receipt.rejected).toEqual([]);
    await eventually(async () => {
      const learned = (await client.conventions()).flatMap(({ scope, conventions }) =>
        conventions.map(({ text }) => `${scope}: ${text}`),
      );
      expect(learned.sort()).toEqual(
        [`${BANK}: ${OTHER_TEAMS}`, `${SHOP}: ${HELPFUL}`, `${SHOP}: ${HARMFUL}`].sort(),
      );
    });
    expect(await client.conventions({ policy: SHOPS_OWN })).toMatchObject([{ scope: SHOP }]);
    const helpful = await find(SHOP, HELPFUL);
    expect(helpful).toMatchObject({
      status: 'active',
      language: 'TypeScript',
      users: 2,
      gain: null,
    });
    expect(helpful.corrected).toBe(helpful.occasions);
    expect(helpful.examples.map(({ episode_id }) => episode_id.slice(0, 5))).toEqual(
      Array(5).fill('shop-'),
    );
  });

  it('retires the harmful one, keeps the helpful one, and records what was served', async () => {
    await eventually(async () => expect((await select(SHOP, 'c')).attributes).not.toEqual({}));
    const prompts = new Map<string, string>();
    for (let n = 0; n < 160; n++) prompts.set(`try-${n}`, await complete(SHOP, `try-${n}`));
    // The simulated user accepts what follows the one convention, unless it follows the other too.
    await client.send(
      [...prompts].flatMap(([id, text]) => {
        const isGood = text.includes(HELPFUL) && !text.includes(HARMFUL);
        const outcome = isGood ? 'accepted' : 'rejected';
        return [signal('suggestion', id, { outcome }), signal('close', id)];
      }),
    );
    const shown = [...prompts.values()].filter((text) => text.includes(HELPFUL));
    const accepted = shown.filter((text) => !text.includes(HARMFUL));
    await eventually(async () => {
      expect(await find(SHOP, HELPFUL)).toMatchObject({
        ...{ status: 'active', shown: shown.length, held_out: 160 - shown.length },
        // An acceptance earns 1 more than a rejection.
        gain: expect.closeTo(accepted.length / shown.length, 6),
      });
    });
    expect((await find(SHOP, HELPFUL)).gain_low).toBeGreaterThan(0);
    const harmful = await find(SHOP, HARMFUL);
    expect(harmful.status).toBe('retired');
    expect(harmful.gain).toBeLessThan(0);
    expect([...prompts.values()].join()).not.toContain('audit');

    const rows = await pipeline.query(
      `SELECT episode_id, policy, prompt_text, prompt_tokens FROM inferences WHERE episode_id LIKE 'try-%'`,
    );
    expect(rows).toHaveLength(160);
    for (const { episode_id, ...row } of rows) {
      const prompt_text = prompts.get(episode_id as string)!;
      expect(row).toEqual({ policy: SHOPS_OWN, prompt_text, prompt_tokens: tokensOf(prompt_text) });
    }
    await eventually(async () => {
      expect(JSON.stringify(await select(SHOP, 'c'))).not.toContain(harmful.id);
    });
  });

  it('lets people pin and delete, and derives neither a retired nor a deleted one again', async () => {
    const { id } = await find(BANK, OTHER_TEAMS);
    const pinned = await onpolicy('conventions', 'pin', id, '--url', pipeline.url);
    expect(pinned.stdout).toBe(`${id} of ${BANK} is now pinned: ${OTHER_TEAMS}\n`);
    for (const n of [1, 2, 3, 4]) {
      expect(await complete(BANK, `pinned-${n}`)).toBe(
        `// This team's conventions:\n// ${OTHER_TEAMS}\nload(`,
      );
    }
    expect(await complete('a new team', 'new')).toBe('load(');
    // An open episode would hold up the next cohort for its whole window.
    const open = ['pinned-1', 'pinned-2', 'pinned-3', 'pinned-4', 'new'];
    await client.send(open.map((episode) => signal('close', episode)));

    const helpful = await find(SHOP, HELPFUL);
    await client.markConvention('tab', helpful.id, { action: 'delete', reason: 'no logger here' });
    expect(await select(SHOP, 'c')).toEqual({ text: '', attributes: {} });
    await expect(client.markConvention('tab', helpful.id, { action: 'unpin' })).rejects.toThrow(
      'was deleted',
    );
    await expect(client.markConvention('default', id, { action: 'pin' })).rejects.toThrow(
      'has no convention',
    );

    const more = (text: string) =>
      text
        .replace('console.log', 'logger.info')
        .replace('const', 'var')
        .replace("'loaded'", '"loaded"');
    await client.send(['more', 'most'].flatMap((name) => corrected(name, more, { scope: SHOP })));
    await eventually(async () =>
      expect(await find(SHOP, 'Put strings in double quotes.')).toBeDefined(),
    );
    const view = `SELECT text, status, mark_reason FROM conventions WHERE scope = '${SHOP}' ORDER BY status`;
    expect(await pipeline.query(view)).toEqual([
      { text: 'Put strings in double quotes.', status: 'active', mark_reason: null },
      { text: HELPFUL, status: 'deleted', mark_reason: 'no logger here' },
      { text: HARMFUL, status: 'retired', mark_reason: null },
    ]);
    const { stdout } = await onpolicy('conventions', '--scope', SHOP, '--url', pipeline.url);
    expect(stdout).toMatch(/retired \(\w+\) +[56] of [56] .* TypeScript: Write `var`/);
    expect(stdout).not.toMatch(/logger|audit/);
  });

  it('learns nothing from an excluded period', async () => {
    const swap = (text: string) => text.replace('console.log', 'trace.put');
    await client.send(
      corrected('spoiled', swap, { scope: 'shy' }).filter(({ type }) => type !== 'close'),
    );
    await client.settle();
    await client.exclude('tab', { since: 0, until: Date.now(), reason: 'a bad formatter' });
    await client.send([1, 2, 3, 4, 5, 6].map((n) => signal('close', `spoiled-${n}`)));
    await client.send(corrected('sound', (text) => text.replace('const', 'let'), { scope: 'shy' }));
    await eventually(async () => {
      expect(await client.conventions({ scope: 'shy' })).toMatchObject([
        { conventions: [{ preferred: 'let' }] },
      ]);
    });
  });

  it('follows a chat whose prompt it has added to', async () => {
    const chat = async (messages: object[]) => {
      const reply = await pipeline.post(
        '/v1/chat/completions',
        { model: 'tab', messages },
        { 'x-onpolicy-scope': BANK },
      );
      const { choices } = (await reply.json()) as { choices: [{ message: { content: string } }] };
      return { headers: reply.headers, message: choices[0].message };
    };
    const opening = { role: 'user', content: 'Log the order in cart.ts' };
    const first = await chat([opening]);
    expect(first.message.content).toBe(
      `This team's conventions:\n- TypeScript: ${OTHER_TEAMS}\n\n${opening.content}`,
    );
    const second = await chat([
      opening,
      first.message,
      { role: 'user', content: 'No, that is wrong.' },
    ]);
    const conversation = first.headers.get('x-onpolicy-conversation');
    expect(second.headers.get('x-onpolicy-conversation')).toBe(conversation);
    const followUps = `SELECT episode_id FROM signals WHERE type = 'follow_up' AND conversation_id = '${conversation}'`;
    await eventually(async () => {
      expect(await pipeline.query(followUps)).toEqual([
        { episode_id: first.headers.get('x-onpolicy-episode') },
      ]);
    });
  });

  it('forgets what a conversation or a scope taught, and derives again what the rest bear out', async () => {
    const examplesOf = async (scope: string) =>
      (await client.conventions({ scope })).flatMap(({ conventions }) =>
        conventions.flatMap(({ examples }) => examples.map((one) => one.conversation_id)),
      );
    const [conversation_id] = await examplesOf('shy');
    expect((await client.forget({ conversation_id })).removed.conventions).toBe(1);
    const others = [1, 2, 3, 4, 5, 6]
      .map((n) => `sound-${n}`)
      .filter((id) => id !== conversation_id);
    await eventually(async () => expect((await examplesOf('shy')).sort()).toEqual(others));

    await client.forget({ scope: BANK });
    expect(await select(BANK, 'c')).toEqual({ text: '', attributes: {} });
    const scopes = `SELECT DISTINCT scope FROM (SELECT scope FROM raw_conventions
      UNION ALL SELECT scope FROM raw_convention_marks) ORDER BY scope`;
    expect(await pipeline.query(scopes)).toEqual([{ scope: SHOP }, { scope: 'shy' }]);
  });
});
