import { readFileSync } from 'node:fs';
import { afterAll, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { startClickHouse } from '../../test/clickhouse.js';
import { inference, signal } from '../../test/events.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';
import { restore } from '../../test/whole-prompts.js';
import { batchRows } from '../batches/parquet.js';
import { parseEvent, type EventInput } from '../events/input.js';
import { ALL_TIME, recall } from '../history/recall.js';
import { packagePath } from '../package/paths.js';
import { Screen } from '../privacy/screen.js';
import { typeOf } from '../records/reader.js';
import { released } from '../records/schemas.js';
import type { Inference } from '../records/types.js';
import { frame } from '../records/wire.js';
import { summarise } from '../episodes/summary.js';
import { observe } from '../scoring/observe.js';
import { migrate } from '../warehouse/migrations.js';
import { select } from '../warehouse/select.js';
import { ServerWarehouse } from '../warehouse/server.js';
import { connect } from '../warehouse/warehouse.js';

// Every test runs on a warehouse that the first release made, and that has been migrated since.
const server = await startClickHouse();
await server.command(`CREATE DATABASE ${server.settings.database}`);
const client = connect(server.settings);
const RELEASED = ['0001_tables.sql', '0002_views.sql'];
for (const query of [
  ...RELEASED.flatMap((name) =>
    readFileSync(packagePath('schemas/clickhouse', name), 'utf8').trim().slice(0, -1).split(/;$/m),
  ),
  `CREATE TABLE migrations ENGINE = Log AS SELECT arrayJoin(['${RELEASED.join("', '")}']) AS name`,
  `INSERT INTO raw_inferences
     (conversation_id, episode_id, id, parent_id, prefix_length, prompt_tokens, prompt_suffix_tokens, completion_tokens, prompt_text)
   VALUES ('stored', 'e', 'a', NULL, NULL, [1, 2], [], [3], 'one'), ('stored', 'e', 'b', 'a', 3, [], [4], [5], 'two')`,
]) {
  await client.command({ query });
}
const columns = () => select(client, 'DESCRIBE inferences SETTINGS describe_compact_output = 1');
const releasedColumns = await columns();
await migrate(server.settings);

const warehouse = new ServerWarehouse(server.settings, 'reader');
const pipeline = await SteppedPipeline.open({ log: { partitions: 1 } });
afterAll(async () => {
  await Promise.all([pipeline.log.close(), warehouse.close(), client.close()]);
  await server.close();
});

async function deliver(events: EventInput[]): Promise<void> {
  await pipeline.send(pipeline.time + 1, ...events);
  await pipeline.runUntil(pipeline.time);
  await pipeline.copy(warehouse);
}

const child = (episode: string, id: string, parent_id: string, prefix_length: number, more = {}) =>
  inference(episode, { id, parent_id, prefix_length, prompt_tokens: null, ...more });

it('keeps the columns of the view, and restores what the first release stored', async () => {
  expect(await columns()).toEqual(releasedColumns);
  expect(
    await select(client, 'SELECT prompt_tokens, prompt_text FROM inferences ORDER BY id'),
  ).toEqual([
    { prompt_tokens: [1, 2], prompt_text: 'one' },
    { prompt_tokens: [1, 2, 3, 4], prompt_text: 'two' },
  ]);
});

it('reads the inferences and observations that the first release left on the log', async () => {
  const write = (topic: 'usage' | 'observations', id: number, key: string, record: object) => {
    const body = typeOf(released.find(({ schema_id }) => schema_id === id)!).toBuffer(record);
    return pipeline.log.append([{ topic, key, value: frame(id, body) }]);
  };
  for (const event of [inference('old'), child('old', 'b', 'old-inference', 4)]) {
    await write('usage', 1, 'old', parseEvent(event));
  }
  await deliver([signal('close', 'old')]);
  const scored = observe(parseEvent(child('scored', 'b', 'a', 4)), pipeline.log.now(), () => null);
  await write('observations', 22, 'scored', { ...scored, untrainable: 'partial_prompt' });
  await deliver([signal('close', 'scored')]);
  expect(await select(client, 'SELECT excluded_reason FROM episodes ORDER BY episode_id')).toEqual([
    { excluded_reason: null },
    { excluded_reason: 'partial_prompt' },
  ]);
  const sql = "SELECT prompt_tokens FROM inferences WHERE conversation_id = 'old' AND id = 'b'";
  expect(await select(client, sql)).toEqual([{ prompt_tokens: [5, 6, 7, 8] }]);
});

/** Trees in any order. `faults` in 100 of their fields are drawn with no regard for the others. */
function conversations(faults: number): fc.Arbitrary<object[]> {
  const fault = <T>(bad: fc.Arbitrary<T>) =>
    fc.oneof(
      { arbitrary: fc.constant({}), weight: 100 - faults },
      { arbitrary: bad, weight: faults },
    );
  const tokens = fc.array(fc.nat(999), { minLength: 1, maxLength: 4 });
  const node = fc.record({
    ...{ up: fc.nat(2), drop: fc.nat(5), sent: tokens, completion_tokens: tokens },
    words: fc.string({ unit: fc.constantFrom('a', 'b', 'é'), maxLength: 4 }),
    faults: fc.tuple(
      fault(fc.record({ id: fc.nat(9) })),
      fault(fc.record({ episode_id: fc.constantFrom('other', '0', null) })),
      fault(fc.record({ checksum: fc.constantFrom(null, -1) })),
      fault(fc.record({ private: fc.boolean() })),
    ),
    linkFaults: fc.tuple(
      fault(fc.record({ parent_id: fc.nat(12), parent_checksum: fc.constant(null) })),
      fault(fc.record({ prefix_length: fc.nat(20), text_prefix_bytes: fc.nat(9) })),
    ),
    lacksPrompt: fault(fc.constant({ prompt_tokens: null, prompt_suffix_tokens: null })),
  });
  return fc.array(node, { minLength: 2, maxLength: 12, size: 'max' }).chain((nodes) => {
    const wholes: { length: number; text: string }[] = [];
    const events = nodes.map(({ up, drop, sent, completion_tokens, words, ...bad }, id) => {
      const parent_id = id - 1 - up;
      const parent = wholes[parent_id];
      const prefix_length = Math.max(0, (parent?.length ?? 0) - drop);
      const kept = parent?.text.slice(0, -drop || undefined) ?? '';
      wholes.push({
        length: prefix_length + sent.length + completion_tokens.length,
        text: kept + words,
      });
      const prompt = parent
        ? Object.assign(
            { parent_id, parent_checksum: parent_id, prefix_length, prompt_tokens: null },
            { prompt_suffix_tokens: sent, prompt_suffix_text: words },
            { text_prefix_bytes: Buffer.byteLength(kept) },
            ...bad.linkFaults,
          )
        : { prompt_tokens: sent, prompt_text: words };
      const logprobs = completion_tokens.map(() => -1);
      const own = { id, episode_id: '0', checksum: id, completion_tokens, logprobs };
      return Object.assign(own, prompt, bad.lacksPrompt, ...bad.faults) as object;
    });
    return fc.shuffledSubarray(events, { minLength: events.length });
  });
}

it('agrees with brute force on every prompt, exclusion and batch row', async () => {
  const drawn = [0, 2, 15].flatMap((faults) =>
    fc.sample(conversations(faults), { numRuns: 100, seed: 1 }),
  );
  const sent = drawn.map((events, at) => events.map((event) => inference(`random-${at}`, event)));
  // In several inserts that are never merged, so that a duplicate lies beside its first copy.
  await client.command({ query: 'SYSTEM STOP MERGES raw_inferences' });
  await deliver(sent.flatMap((events) => events.slice(0, 4)));
  await deliver(
    sent.flatMap((events, at) => [
      ...events.slice(4),
      signal('close', `random-${at}`, { episode_id: null }),
    ]),
  );

  const expected = new Map<string, Inference & ReturnType<typeof restore>>();
  const screen = new Screen(pipeline.config);
  for (const log of sent.map((events) => screen.apply(events.map(parseEvent)) as Inference[])) {
    for (const each of log.toReversed()) {
      expected.set(`${each.conversation_id} ${each.id}`, { ...each, ...restore(log, each) });
    }
  }
  const RANDOM = "conversation_id LIKE 'random-%'";
  const byKey = async (values: string, from: string) => {
    const sql = `SELECT concat(conversation_id, ' ', id) AS key, ${values} AS value FROM ${from} ORDER BY key`;
    return (await select<{ key: string; value: unknown }>(client, sql)).map(({ key, value }) => [
      key,
      value,
    ]);
  };
  const entries = [...expected].sort(([a], [b]) => (a < b ? -1 : 1));
  expect(await byKey('(prompt_tokens, prompt_text)', `inferences WHERE ${RANDOM}`)).toEqual(
    entries.map(([key, { prompt_tokens, prompt_text }]) => [key, [prompt_tokens, prompt_text]]),
  );

  const trained = new Set<string>();
  let missing = 0;
  for await (const page of recall(client, { policy: 'default', ...ALL_TIME })) {
    for (const { newest, episode } of page) {
      const keys = newest.inference_ids.map((id) => `${newest.conversation_id} ${id}`);
      if (!expected.has(keys[0]!)) continue;
      const steps = keys.map((key) => expected.get(key)!);
      const reason =
        (steps.some((step) => step.private) && 'private') ||
        (steps.some(
          (step) =>
            !step.prefix_length &&
            !step.prompt_suffix_tokens.length &&
            (step.parent_id !== null || !step.prompt_tokens.length),
        ) &&
          'no_tokens') ||
        (steps.some(({ isWhole }) => !isWhole) ? 'missing_prefix' : null);
      const again = summarise({ ...episode!, definition: { policy: 'default' } as never });
      expect([keys, newest.excluded_reason, again.excluded_reason]).toEqual([keys, reason, reason]);
      if (reason === null) for (const key of keys) trained.add(key);
      if (reason === 'missing_prefix') missing++;
    }
  }
  expect(Math.min(missing * 10, trained.size)).toBeGreaterThan(400);
  const batch = batchRows(
    `SELECT * FROM episodes WHERE ${RANDOM} AND excluded_reason IS NULL`,
    '0',
  );
  expect(await byKey('tokens', `(SELECT *, inference_id AS id FROM (${batch}))`)).toEqual(
    entries
      .filter(([key]) => trained.has(key))
      .map(([key, step]) => [key, [...step.prompt_tokens, ...step.completion_tokens]]),
  );
});

it('restores a chain of thousands that arrives backwards, in little memory', async () => {
  const LENGTH = 2000;
  const links = Array.from({ length: LENGTH }, (_, at) =>
    child('long', `${at + 1}`, `${at}`, 2 * at + 2, {
      prompt_suffix_tokens: [2 * at + 2],
      completion_tokens: [2 * at + 3, 0],
    }),
  );
  const first = inference('long', { id: '0', prompt_tokens: [0], completion_tokens: [1, 0] });
  await deliver([...links.reverse(), first, signal('close', 'long')]);
  const sql = `SELECT countIf(prompt_tokens = range(toInt32(0), toInt32(2 * toInt32(id) + 1), toInt32(1))) AS restored,
      (SELECT excluded_reason FROM episodes WHERE conversation_id = 'long') AS reason
    FROM inferences WHERE conversation_id = 'long'`;
  expect(await select(client, sql, {}, { max_memory_usage: String(100e6) })).toEqual([
    { restored: LENGTH + 1, reason: null },
  ]);
});

it("reads none of the other conversations' rows to restore one's", async () => {
  await client.command({
    query: `INSERT INTO raw_inferences (conversation_id, id, parent_id, prefix_length)
      SELECT concat('many-', toString(number)), 'b', 'a', 1 FROM numbers(100000)`,
  });
  const sql = "SELECT prompt_tokens FROM inferences WHERE conversation_id IN (SELECT 'stored')";
  expect(await select(client, sql, {}, { max_rows_to_read: '50000' })).toHaveLength(2);
});

it.each([
  ['too_long', { prefix_length: 8, prompt_suffix_tokens: [1] }],
  ['unknown_token', { prompt_suffix_tokens: [10] }],
  [null, { prefix_length: 7, prompt_suffix_tokens: [9] }],
])("holds a restored prompt to the model's limits: %s", (untrainable, fields) => {
  const event = parseEvent(child('e', 'b', 'a', 1, fields));
  const limits = { vocabularySize: 10, contextLength: 10 };
  expect(observe(event, 0, () => limits)).toMatchObject({ untrainable });
});
