// Marked text and tokens go in by every way, and are then looked for in all that the pipeline wrote.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { stringify } from 'yaml';
import { Client } from '../libs/client/client.js';
import type { EventInput } from '../libs/events/input.js';
import { runExport } from '../libs/export/export.js';
import { judged } from '../libs/export/selection.js';
import { writeToken } from '../libs/records/packed-tokens.js';
import { EmbeddedWarehouse } from '../libs/warehouse/embedded.js';
import { select } from '../libs/warehouse/select.js';
import { onpolicy, startOnpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { completion, inference, signal } from './events.js';
import { eventually } from './eventually.js';
import { migratedFolder, scratchFolder } from './scratch.js';
import { scriptedModel } from './scripted-model.js';
import { SteppedPipeline } from './stepped-pipeline.js';

/** Whatever has `HUSH` in it must be stored nowhere, and `SHOWN` proves that the search works. */
const KEY = `ghp_${'HUSH'.repeat(9)}`;
const HUSHED_TOKENS = [1901, 1907, 1913, 1931, 1933];
const SHOWN_TOKENS = [1801, 1811, 1823, 1831, 1847];

const folder = scratchFolder();
const data = join(folder, 'data');
const exported = join(folder, 'export.jsonl');

function episode(id: string, text: string, own: object, all: object = {}): EventInput[] {
  const prompt_tokens = text === 'SHOWN' ? SHOWN_TOKENS : HUSHED_TOKENS;
  const texts = { prompt_text: text, completion_text: text, sampling: { stop: [text] } };
  return [
    inference(id, { ...texts, prompt_tokens, ...own }),
    signal('tool_call', id, { name: text, status: 'ok', input: text, detail: text }),
    signal('edit', id, { path: text }),
    signal('edit_check', id, { edit_id: `${id}-edit`, before: '', after: text, current: text }),
    signal('follow_up', id, { text, previous_reply: text }),
    signal('feedback', id, { name: 'review', value: 1, text }),
    signal('close', id),
  ].map((event) => ({ ...event, attributes: { note: text }, ...all }));
}

function trace(id: string, text: string, resource: Record<string, string>): object {
  const pairs = (map: Record<string, string>) =>
    Object.entries(map).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const span = (spanId: string, attributes: Record<string, string>) => ({
    ...{ traceId: Buffer.from(id.padEnd(16)).toString('hex'), spanId: spanId.repeat(16) },
    attributes: pairs({ 'gen_ai.conversation.id': id, ...attributes }),
  });
  const messages = JSON.stringify([{ role: 'user', parts: [{ type: 'text', content: text }] }]);
  const spans = [
    span('1', { 'gen_ai.operation.name': 'chat', 'gen_ai.input.messages': messages }),
    span('2', { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.call.arguments': text }),
  ];
  return {
    resourceSpans: [{ resource: { attributes: pairs(resource) }, scopeSpans: [{ spans }] }],
  };
}

let output = '';
let episodes: Record<string, unknown>[];
let proxied: Record<string, unknown>[];
let warehouse: EmbeddedWarehouse;

beforeAll(async () => {
  const { privacy } = new DocExamples('docs/privacy.md').config('opted_out:');
  const policies = {
    default: { mode: 'train', trainer: 'external', batch: { min_episodes: 2 } },
    tab: { mode: 'observe', require_opt_in: true },
  };
  const model = { source: (await scriptedModel(['Hello.'])).dir };
  const config = { data, log_level: 'debug', model, privacy, policies };
  writeFileSync(join(folder, 'onpolicy.yaml'), stringify(config));
  migratedFolder(join(data, 'warehouse'));
  const server = await startOnpolicy('--config', join(folder, 'onpolicy.yaml'));
  server.child.stdout.on('data', (chunk: Buffer) => (output += chunk.toString()));
  const client = new Client(server.url);
  try {
    await use(server.url, client);
  } finally {
    await client.close();
    await server.end('SIGTERM');
    output += server.logs();
  }

  // A stopped folder remembers who has opted out.
  const file = join(folder, 'events.json');
  writeFileSync(file, JSON.stringify(episode('imported', 'HUSH', { scope: 'acme' })));
  const { code, stdout, stderr } = await onpolicy('import', file, '--data', data);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  output += stdout + stderr;
  warehouse = new EmbeddedWarehouse(join(data, 'warehouse'));
  episodes = await select(await warehouse.client(), 'SELECT * FROM episodes');
}, 300_000);
afterAll(() => warehouse?.close());

async function use(url: string, client: Client): Promise<void> {
  const post = async (path: string, body: object, headers = {}): Promise<void> => {
    const response = await fetch(url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    });
    const answer = await response.text();
    if (!response.ok) throw new Error(`${path}: ${answer}`);
  };
  const close = (id: string) => client.send([signal('close', id, { episode_id: null })]);

  const said = (content: string) => ({ messages: [{ role: 'user', content }] });
  const tools = [{ type: 'function', function: { name: 'sh', description: KEY } }];
  for (const [id, body, headers] of [
    ['proxy-private', said('HUSH'), { 'x-onpolicy-private': 'true' }],
    ['proxy-opted-out', said('HUSH'), { 'x-onpolicy-scope': 'acme' }],
    ['proxy-secret', said(KEY), {}],
    ['proxy-unstored', { ...said('Hi'), tools }, {}],
  ] as const) {
    const named = { 'x-onpolicy-conversation': id, ...headers };
    await post('/v1/chat/completions', { model: 'default', max_tokens: 2, ...body }, named);
    await close(id);
  }
  for (const [id, text, resource] of [
    ['otlp-private', 'HUSH', { 'onpolicy.private': 'true' }],
    ['otlp-opted-out', 'HUSH', { 'onpolicy.scope': 'acme' }],
    ['otlp-secret', KEY, {}],
  ] as const) {
    await post('/v1/traces', trace(id, text, resource));
    await close(id);
  }
  const [call, ...signals] = episode('opted-out', 'HUSH', { scope: 'acme/web' });
  await client.send([call!]);
  const receipt = await client.send([
    ...signals,
    ...episode('private', 'HUSH', {}, { private: true }),
    ...episode('not-opted-in', 'HUSH', { policy: 'tab', scope: 'other' }),
    ...episode('secret', KEY, {}),
    inference('signal-secret', { prompt_tokens: HUSHED_TOKENS }),
    signal('tool_call', 'signal-secret', { name: 'sh', status: 'ok', detail: KEY }),
    signal('close', 'signal-secret'),
    signal('suggestion', 'refused', { outcome: KEY }),
    ...episode('opted-in', 'SHOWN', { policy: 'tab', scope: 'oss/web' }),
    ...['plain-1', 'plain-2'].flatMap((id) => episode(id, 'SHOWN', {})),
  ]);
  expect(receipt.rejected).toHaveLength(1);
  output += JSON.stringify(receipt);

  await eventually(async () => expect(await client.rows('SELECT 1 FROM batches')).toHaveLength(1));
  await client.settle();
  proxied = await client.rows(
    "SELECT prompt_tokens, completion_tokens FROM inferences WHERE conversation_id LIKE 'proxy-%'",
  );
  const form = { format: 'kto', goodAbove: 0, badBelow: 0, minMargin: 0.1 } as const;
  await runExport(client, { out: exported, filter: {}, form });
}

const filesIn = (path: string): string[] =>
  readdirSync(path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

/** Which marks some bytes hold, with tokens as Avro or as text. */
function marksIn(stored: Buffer | string): string[] {
  const bytes = Buffer.from(stored);
  const has = (tokens: number[]): boolean => {
    const avro = Buffer.alloc(16);
    const end = tokens.reduce((at, token) => writeToken(avro, at, token), 0);
    return bytes.includes(avro.subarray(0, end)) || bytes.includes(tokens.join());
  };
  return [
    ...['HUSH', 'SHOWN'].filter((mark) => bytes.includes(mark)),
    ...(has(HUSHED_TOKENS) ? ['hushed tokens'] : []),
    ...(has(SHOWN_TOKENS) ? ['shown tokens'] : []),
  ];
}

it('names why each episode is excluded, and scores it all the same', () => {
  const those = (reason: string | null): unknown[] =>
    episodes.filter((one) => one.excluded_reason === reason).map((one) => one.conversation_id);
  expect(those('private').sort()).toEqual([
    ...['imported', 'not-opted-in', 'opted-out', 'otlp-opted-out', 'otlp-private', 'private'],
    ...['proxy-opted-out', 'proxy-private'],
  ]);
  expect(those('secret').sort()).toEqual([
    ...['otlp-secret', 'proxy-secret', 'proxy-unstored', 'secret', 'signal-secret'],
  ]);
  expect(those(null).sort()).toEqual(['opted-in', 'plain-1', 'plain-2']);
  for (const id of ['private', 'opted-out', 'secret']) {
    expect(episodes.find((one) => one.conversation_id === id)).toMatchObject({
      edit_persistence: 1,
      dissatisfied: expect.any(Number),
      tool_calls: 1,
    });
  }
});

it('leaves nothing in the bytes of the data folder, or in what the processes printed', () => {
  const bytes = Buffer.concat(filesIn(data).map((path) => readFileSync(path)));
  expect(marksIn(bytes)).toEqual(['SHOWN', 'shown tokens']);
  expect(output).toContain('[REDACTED');
  expect(marksIn(output)).toEqual([]);
});

it('leaves nothing in any table', async () => {
  const client = await warehouse.client();
  const tables = await select<{ name: string }>(
    client,
    "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%Tree'",
  );
  const rows = [];
  for (const { name } of tables) rows.push(await select(client, `SELECT * FROM ${name}`));
  expect(marksIn(JSON.stringify(rows))).toEqual(['SHOWN', 'shown tokens']);
  expect(proxied).toEqual(Array(4).fill({ prompt_tokens: [], completion_tokens: [] }));
});

it('leaves nothing in the batch or in an export', async () => {
  const [batch] = filesIn(join(data, 'artifacts')).filter((path) => path.endsWith('.parquet'));
  const rows = await parquetReadObjects({ file: await asyncBufferFromFile(batch!) });
  expect(rows.map((row) => row.conversation_id)).toEqual(['plain-1', 'plain-2']);
  expect(marksIn(rows.map((row) => row.tokens).join())).toEqual(['shown tokens']);
  expect(marksIn(readFileSync(exported))).toEqual(['SHOWN']);
});

it('exports no episode that a private signal names after the horizon', async () => {
  const pipeline = await SteppedPipeline.open();
  const late = { episode_id: null, name: 'thumbs', value: 0, inference_id: 'old-inference' };
  await pipeline.send(0, ...completion('old', 'accepted'), ...completion('older', 'accepted'));
  await pipeline.send(2 * 86_400_000, signal('feedback', 'old', { ...late, private: true }));
  await pipeline.runUntil(3 * 86_400_000);
  expect(await pipeline.placements()).toMatchObject([{ outcome: 'orphaned' }]);
  await pipeline.copy(warehouse);
  await pipeline.log.close();
  const query = `SELECT episode_id, left_out FROM (${judged({ harmless: [] })})
    WHERE episode_id LIKE 'old%' ORDER BY episode_id`;
  expect(await select(await warehouse.client(), query)).toEqual([
    { episode_id: 'old', left_out: 'private' },
    { episode_id: 'older', left_out: null },
  ]);
});
