// node test/compatibility/make-fixture.js BUILT_CLONE FORMAT_VERSION
//
// Has that clone's onpolicy fill a data folder, through the public surface alone, and stores it as
// fixtures/format-N.tar.gz with what that version itself read from it. formats.spec.ts opens each.
/* global fetch */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [clone, version] = process.argv.slice(2);
if (!/^\d+$/.test(version)) throw new Error('usage: make-fixture.js BUILT_CLONE FORMAT_VERSION');

const BATCH = 16;
const SETTINGS = {
  follow_ups: { classifier: 'small' },
  policies: {
    tab: {
      window: '1h',
      batch: { min_episodes: BATCH },
      training: { lora_rank: 1, lora_alpha: 1, steps_per_batch: 2 },
      canary: { holdback: 0 },
    },
  },
};
const VIEWS = `episodes episode_rewards inferences signals placements ledger checkpoint_metrics
  checkpoint_events batches reward_definitions`.split(/\s+/);

const folder = mkdtempSync(join(tmpdir(), 'onpolicy-fixture-'));
process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
writeFileSync(join(folder, 'onpolicy.yaml'), JSON.stringify(SETTINGS));

const main = resolve(clone, 'dist/services/cli/main.js');
const model = resolve(clone, 'models/tiny-code');
const flags = ['--config', 'onpolicy.yaml', '--data', 'data', '--port', '0', '--model', model];
const pipeline = spawn(process.execPath, [main, 'start', ...flags], {
  cwd: folder,
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(pipeline, 'exit');
const [url] = /http:[^,]*/.exec(await Promise.race([once(pipeline.stdout, 'data'), exited]));

async function call(path, body, headers) {
  const request = body && { method: 'POST', body: JSON.stringify(body) };
  const response = await fetch(url + path, {
    ...request,
    headers: { 'content-type': 'application/json', ...headers },
  });
  const reply = await response.json();
  if (!response.ok || reply.rejected?.length) throw new Error(`${path}: ${JSON.stringify(reply)}`);
  return reply;
}

const rows = async (query) =>
  (await call(`/sql?query=${encodeURIComponent(`${query} FORMAT JSON`)}`)).data;

async function until(query) {
  for (const deadline = Date.now() + 300_000; (await rows(query)).length === 0; await sleep(500)) {
    if (Date.now() > deadline) throw new Error(`no row came of ${query}`);
  }
}

/** Each event is a type and its fields. */
const report = (episode, ...events) =>
  call(
    '/v1/events',
    events.map(([type, fields]) => ({
      ...{ type, id: `${episode}-${type}`, conversation_id: episode, episode_id: episode },
      ...{ user_id: 'ada', scope: 'acme', ...fields },
    })),
  );

async function complete(episode, outcome) {
  const request = { model: 'tab', prompt: `const ${episode} = `, max_tokens: 3, temperature: 1 };
  await call('/v1/completions', request, {
    'x-onpolicy-conversation': episode,
    'x-onpolicy-episode': episode,
    'x-onpolicy-user': episode,
  });
  await until(`SELECT 1 FROM inferences WHERE episode_id = '${episode}'`);
  await report(episode, ['suggestion', { outcome }], ['close']);
}

const tokens = { prompt_tokens: [5, 6, 7], completion_tokens: [8, 9], logprobs: [-0.5, -1.25] };
const inference = ['inference', { checkpoint: 'base', ...tokens, completion_text: 'déjà vu' }];
const edit = ['edit', { path: 'a.ts' }];
const awaitEvent = (type) => until(`SELECT 1 FROM checkpoint_events WHERE type = '${type}'`);

async function fill() {
  const outcomes = Array.from({ length: BATCH }, (_, at) => (at % 2 ? 'rejected' : 'accepted'));
  await Promise.all(outcomes.map((outcome, at) => complete(`tab${at}`, outcome)));
  await awaitEvent('canary_started');
  execFileSync(process.execPath, [main, 'promote', '--policy', 'tab', '--url', url]);
  await awaitEvent('checkpoint_promoted');

  await report(
    'closed',
    inference,
    ['tool_call', { name: 'grep', status: 'invalid' }],
    edit,
    ['edit_check', { edit_id: 'closed-edit', survival: 0.5 }],
    ['follow_up', { text: 'No, that broke the build.' }],
    ['close'],
  );
  await report('closed', ['feedback', { name: 'late', value: 1 }]);
  await report('open', inference, edit, ['tool_call', { name: 'grep', status: 'ok' }]);
  await until(`SELECT 1 FROM placements WHERE outcome = 'late'`);
  await until(`SELECT 1 FROM episodes WHERE episode_id = 'closed'`);
  await until(`SELECT 1 FROM signals WHERE id = 'open-tool_call'`);
  await until(`SELECT 1 FROM inferences WHERE episode_id = 'open'`);
}

async function contents() {
  const views = {};
  for (const view of VIEWS) views[view] = await rows(`SELECT * FROM ${view}`);
  const schemas = readFileSync(resolve(clone, 'schemas/released.jsonl'), 'utf8').trim().split('\n');
  return {
    made_at: Date.now(),
    migrations: readdirSync(resolve(clone, 'schemas/clickhouse')).sort(),
    schema_ids: schemas.map((line) => JSON.parse(line).schema_id),
    rewards: (await call('/v1/rewards?policy=tab')).records,
    checkpoints: (await call('/v1/checkpoints?policy=tab')).records,
    views,
  };
}

try {
  await fill();
  writeFileSync(join(folder, 'contents.json'), JSON.stringify(await contents()));
} finally {
  pipeline.kill();
  await exited;
}
const archive = join(import.meta.dirname, 'fixtures', `format-${version}.tar.gz`);
execFileSync('tar', ['-czf', archive, '-C', folder, 'onpolicy.yaml', 'contents.json', 'data']);
process.stdout.write(`${archive}\n`);
