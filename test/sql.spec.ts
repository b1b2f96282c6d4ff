import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createClient } from '@clickhouse/client';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { freePorts } from '../infra/free-ports.js';
import { LEDGER, STRAYS } from '../libs/console/queries.js';
import { RECENT_EXCLUSIONS } from '../libs/doctor/trainable-share.js';
import { packagePath } from '../libs/package/paths.js';
import { isAllowed } from '../libs/sql/catalog.js';
import { roleStatements } from '../libs/sql/role.js';
import { sqlSettings } from '../libs/sql/settings.js';
import { literal } from '../libs/warehouse/literal.js';
import { select } from '../libs/warehouse/select.js';
import { connect } from '../libs/warehouse/warehouse.js';
import { DocExamples } from './doc-examples.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import type { RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { HOSTILE, pipelineWithKnownData } from './sql-data.js';

const page = new DocExamples('docs/sql.md');

let pipeline: RunningPipeline;
/** Straight to the engine, to see what runs there. */
let engine: ReturnType<typeof connect>;

beforeAll(async () => {
  const [port] = await freePorts(1);
  const warehouse = { port: port!, username: 'default', password: 'secret' };
  pipeline = await pipelineWithKnownData({ warehouse, sql: { max_result_rows: 5000 } });
  engine = connect({ ...warehouse, database: 'onpolicy', url: `http://127.0.0.1:${port}` });
});
afterAll(async () => {
  await engine.close();
  await pipeline.stop();
});

async function ask(sql: string, options: Record<string, string> = {}, signal?: AbortSignal) {
  const url = `${pipeline.url}/sql?${new URLSearchParams(options).toString()}`;
  const response = await fetch(url, { method: 'POST', body: sql, signal });
  return [response.status, await response.text()] as const;
}

describe('docs/sql.md', () => {
  const day = expect.stringMatching(/^\d{4}-\d\d-\d\d/);
  // The rewards of base are 0.75, -0.25, -0.25 and 0, whose squares about the mean sum to 0.671875.
  const margin = Number((1.96 * Math.sqrt(0.671875 / 3 / 4)).toFixed(3));

  // prettier-ignore
  const ANSWERS: [string, unknown[][]][] = [
    ['AS margin', [['base', 4, 0.062, margin, 0.333], ['tab-0001', 2, 0.75, 0, 1]]],
    ['SELECT rollout_id', [['r1', 'canary', 1, 2, 0.75], ['r1', 'live', 2, 4, 0.062]]],
    ['AS day', [[day, 'default', 2, 0.013], [day, 'tab', 7, 0.25]]],
    ['AS term', [['edit_persistence', 1, 1], ['declined_tool_calls', -0.25, 1], ['invalid_tool_calls', -0.25, 1], ['dissatisfied', -0.475, 2]]],
    ['AS lost', [['default', 'no_logprobs', 1], ['tab', 'superseded', 1]]],
    ['ORDER BY reward', [['a2', -0.875, null, 0.75, 1], ['a1', 0.9, 1, null, 0]]],
    ['AS said', [['a2', 0.75, HOSTILE]]],
    ['AS declined', [['edit_file', 2, 1, 0], ['shell', 1, 0, 1]]],
    ['AS language', [['go', 3, 0.333], ['sql', 2, 1]]],
    ['AS share', [['ann', 3, 0.429], ['cy', 2, 0.286], ['bob', 1, 0.143], ['dee', 1, 0.143]]],
    ['AS too_late', [['feedback', 1, 1, 0]]],
    ['AS p95_ms', [['base', 4, 12, 8, 40], ['tab-0001', 3, 9, 6, 70]]],
    ['ORDER BY position', [[day, 'period_excluded', null, 'a drill']]],
  ];

  beforeAll(async () => {
    await pipeline.client.exclude('tab', { since: 1, until: 2, reason: 'a drill', dry_run: false });
    await pipeline.client.settle();
  });

  it.each(ANSWERS)('has the right query with %s', async (marker, answer) => {
    const result = await pipeline.client.sql(page.take(marker, ['sql']).code, 'JSONCompact');
    expect((JSON.parse(result.toString()) as { data: unknown }).data).toEqual(answer);
  });

  it('has no other query', () => {
    expect(page.blocks.filter(({ language }) => language === 'sql')).toHaveLength(ANSWERS.length);
  });

  it('lists views whose every column has a comment', async () => {
    const text = readFileSync(packagePath('docs/sql.md'), 'utf8');
    const table = /## Views[^]*?## /.exec(text)![0];
    const views = [...table.matchAll(/^\| `(\w+)`/gm)].map(([, name]) => name!).sort();
    expect(views).toHaveLength(17);
    const rows = await pipeline.client.rows(
      `SELECT table, groupArrayIf(name, comment = '') AS bare FROM system.columns
       WHERE database = currentDatabase() AND table IN (${views.map(literal).join()})
       GROUP BY table ORDER BY table`,
    );
    expect(rows).toEqual(views.map((name) => ({ table: name, bare: [] })));
  });
});

describe('@clickhouse/client', () => {
  it('reads episodes as the docs show', async () => {
    const printed = await page.run('createClient', { url: pipeline.url });
    expect(printed).toContain("{ episode_id: 't2', reward: -0.25 }");
  });

  it('pings, binds, compresses, sets, streams and parses errors', async () => {
    const client = createClient({
      url: pipeline.url,
      pathname: '/sql',
      database: 'onpolicy',
      compression: { request: true, response: true },
      clickhouse_settings: { async_insert: 1, output_format_json_quote_64bit_integers: 1 },
      log: { level: 127 },
    });
    expect(await client.ping()).toEqual({ success: true });
    expect(await client.ping({ select: true })).toEqual({ success: true });
    const text = `${HOSTILE}\t\n\0`;
    const result = await client.query({
      query: `SELECT count() AS n, {text:String} AS text, {none:Nullable(Int8)} AS none
              FROM {view:Identifier} WHERE episode_id IN {ids:Array(String)}`,
      query_params: { text, none: null, view: 'episodes', ids: ['t1', 'a2', "') OR 1 --"] },
      format: 'JSONEachRow',
    });
    const pages = (await result.stream().toArray()) as { json(): unknown }[][];
    expect(pages.flat().map((row) => row.json())).toEqual([{ n: '2', text, none: null }]);

    await expect(client.query({ query: 'SELECT rewrd FROM episodes' })).rejects.toMatchObject({
      code: '47',
      type: 'UNKNOWN_IDENTIFIER',
      message: expect.stringContaining('rewrd'),
    });
    const insert = client.insert({ table: 'migrations', values: [{ name: 'x' }], format: 'JSON' });
    await expect(insert).rejects.toThrow();
    await expect(client.command({ query: 'DROP VIEW episodes' })).rejects.toMatchObject({
      type: 'READONLY',
    });
    await client.close();
  });
});

describe('/sql', () => {
  it('takes the query as a parameter, and ignores those that it does not know', async () => {
    const response = await fetch(`${pipeline.url}/sql?query=SELECT+currentDatabase(),+2&_=1`);
    expect(await response.text()).toBe('onpolicy\t2\n');
  });

  it('ignores a setting in the URL that it may not take', async () => {
    const options = {
      ...{ max_execution_time: '300', max_result_rows: '0', max_memory_usage: '9G' },
      ...{ readonly: '0', result_overflow_mode: 'break', format_template_row: 'own.txt' },
    };
    const values = Object.keys(options).map((name) => `getSetting('${name}')`);
    const unchanged = '60\t5000\t2147483648\t1\tthrow\t\n';
    expect(await ask(`SELECT ${values.join()}`, options)).toEqual([200, unchanged]);
  });

  it('is plain text to a browser, whatever it holds', async () => {
    const response = await pipeline.post('/sql', "SELECT '<script>' FORMAT XML");
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'text/plain; charset=utf-8',
      'x-content-type-options': 'nosniff',
    });
  });

  it.each([
    ["SELECT 'file(\\'a\\');' AS a FORMAT JSONEachRow; -- done", '{"a":"file(\'a\');"}\n'],
    ["SELECT 'a' AS file, upper(file), arrayMap(file -> file, [1]) ORDER BY file", 'a\tA\t[1]\n'],
    ["WITH ['a', 'b'] AS file SELECT arrayStringConcat(file, '/'), arraySort(file)[1]", 'a/b\ta\n'],
    ['SELECT format(\'{}-{}\', 1, 2) AS url, -(-1) AS "$é"', '1-2\t1\n'],
    ["SELECT sum(a) FROM values('a Int8, is_default Bool', (1, true), (2, false))", '3\n'],
    ['SELECT sum(c1) FROM values((1, 2), (3, 4)) AS a, numbers(2) AS b', '8\n'],
    ["SELECT 1, 2 FORMAT CSV SETTINGS format_csv_delimiter = '\\t', max_result_rows = 1", '1\t2\n'],
    ["SELECT * FROM values('default', 'tab')", 'default\ntab\n'],
    ['SELECT * FROM values(true, false)', 'true\nfalse\n'],
    ['SELECT 1 AS "default.mean", 2 AS `system.prompt` ORDER BY "default.mean"', '1\t2\n'],
    ["SHOW TABLES LIKE 'ledg%'", 'ledger\n'],
    ['SELECT count() > 0 FROM system.parts', '1\n'],
    ['SELECT count() > 0 FROM system.disks WHERE free_space > 0', '1\n'],
  ])('answers %s', async (sql, answer) => {
    expect(await ask(sql)).toEqual([200, answer]);
  });

  it('neither writes nor reaches a file, an address or a program', async () => {
    const folder = scratchFolder();
    const [own, output] = [join(folder, 'own.csv'), join(folder, 'out.csv')];
    writeFileSync(own, 'CONTENTS\n');
    let connections = 0;
    const listener = createServer((socket) => void (connections++, socket.destroy()));
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const address = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
    const hidden = literal(`b Int8, a String ALIAS file('${own}')`);

    const cases: [string, Record<string, string>?][] = [
      ['DROP VIEW episodes'],
      ['TRUNCATE raw_rewards'],
      ['WITH 1 AS a INSERT INTO migrations (name) SELECT a'],
      [`EXPLAIN INSERT INTO migrations FROM INFILE '${own}'`],
      ['SELECT 1 PARALLEL WITH DROP VIEW episodes'],
      [`SELECT 1 into\noutfile '${output}'`],
      [`SELECT file('${own}')`],
      [`SELECT "file"/**/('${own}')`],
      [`SELECT * APPLY file FROM (SELECT '${own}')`],
      [`SELECT * APPLY (x -> file(x)) FROM (SELECT '${own}')`],
      [`SELECT arrayMap(file, ['${own}'])`],
      [`SELECT arrayMap(((file) AS f), ['${own}'])`],
      [`SELECT arrayMap({f:Identifier}, ['${own}'])`, { param_f: 'file' }],
      [`WITH a AS (SELECT (SELECT file({p:String}))) SELECT * FROM a`, { param_p: own }],
      [`SELECT * FROM file('${own}')`],
      [`DESCRIBE file('${own}')`],
      [`SELECT * FROM default.\`${own}\``],
      [`EXISTS default.\`${own}\``],
      ['EXISTS {d:Identifier}.{t:Identifier}', { param_d: 'default', param_t: own }],
      [`SELECT a FROM values(${hidden}, 1)`],
      [`SELECT a FROM values(${hidden.replace(' ALIAS', '\nALIAS')}, 1)`],
      [`SELECT a FROM values(concat(${hidden}, ''), 1)`],
      [`SELECT a FROM values((${hidden}, 1).1, 1)`],
      [`WITH ${hidden} AS \`1\` SELECT a FROM values(\`1\`, 1)`],
      ['SELECT a FROM values({s:String}, 1)', { param_s: `a String ALIAS file('${own}')` }],
      [`SELECT structureToProtobufSchema(${hidden})`],
      [`SELECT * FROM format(Values, ${literal(`(file('${own}'))`)})`],
      [`SELECT * FROM numbers(1) AS a, format(Values, ${literal(`(file('${own}'))`)}) AS b`],
      [`SHOW COLUMNS FROM ledger LIKE ${literal(`' OR file('${own}') = '`)}`],
      [`SELECT 1 IN (SELECT * FROM url('http://${address}', LineAsString))`],
      [`SELECT * FROM remote('${address}', numbers(1))`],
      [`SELECT hasColumnInTable('${address}', 'a', 'b', 'c')`],
      [`SELECT * FROM executable('touch ${output}', TSV, 'a String')`],
      ["SELECT dictGet('a', 'b', 1)"],
      ["SELECT getServerSetting('path')"],
      ["SELECT * FROM merge('system', '^disks$')"],
      ['SELECT * FROM system.users'],
      ['SELECT 1 IN `system`."named_collections"'],
      ['SELECT * FROM system.{t:Identifier}', { param_t: 'processes' }],
      ['SHOW PROCESSLIST'],
      ['SELECT 1 FORMAT Protobuf'],
      ['SELECT 1', { default_format: 'Template' }],
      [`SELECT 1 FORMAT CSV SETTINGS output_format_schema = '${output}'`],
      ['SELECT 1 SETTINGS readonly = 0'],
      ['SELECT 1 SETTINGS max_execution_time = 0'],
      ['SELECT 1 SETTINGS max_result_rows = 5001'],
      ["SELECT 1 SETTINGS result_overflow_mode = 'break'"],
      ['SELECT * FROM (SELECT 1 SETTINGS max_memory_usage = 0)'],
      ['SELECT * FROM (SELECT 1 SETTINGS max_block_size = 1, max_result_rows = DEFAULT)'],
      ['SELECT * FROM (SELECT 1 SETTINGS max_block_size = 1.0, readonly = DEFAULT)'],
      ['SELECT * FROM (SELECT 1 SETTINGS format_csv_null_representation = -1, readonly = DEFAULT)'],
    ];
    try {
      for (const [sql, options] of cases) {
        const refusal = expect.stringMatching(/\((READONLY|ACCESS_DENIED)\)\n$/);
        expect([sql, ...(await ask(sql, options))]).toEqual([sql, 400, refusal]);
      }
    } finally {
      listener.close();
    }
    expect([existsSync(output), connections]).toEqual([false, 0]);
    expect(await ask('SELECT count() FROM episodes')).toEqual([200, '9\n']);
  });

  it.each([
    ['', {}, /query is empty/],
    ['SELECT 1; DROP VIEW episodes', {}, /Multi-statements/],
    ['SELECT default.policy FROM episodes AS default', {}, /If default is an alias/],
    ["SELECT 1 SETTINGS max_memory_usage = '1G'", {}, /must be a plain number/],
    ['SELECT * FROM {t:Identifier}', { param_t: 'system.users' }, /UNKNOWN_TABLE/],
    ['SELECT {a:Int8}', {}, /`a` is not set/],
    ['SELECT 1', { 'param_a = 1, readonly': '0' }, /letters, digits and _/],
    ['SELECT 1', { max_block_size: 'many' }, /'many'/],
    ['SELECT * FROM system.numbers', {}, /TOO_MANY_ROWS_OR_BYTES/],
    [
      'SELECT sum(sipHash64(number)) FROM system.numbers',
      { max_execution_time: '0.05' },
      /TIMEOUT/,
    ],
    [
      'SELECT uniqExact(number) FROM numbers(1e9)',
      { max_memory_usage: '20000000' },
      /MEMORY_LIMIT/,
    ],
  ])('names what is wrong with "%s" and %j', async (sql, options, cause) => {
    expect(await ask(sql, options)).toEqual([400, expect.stringMatching(cause)]);
  });

  it('keeps taking and storing events under endless queries, which end with their clients', async () => {
    const endless =
      'SELECT count() FROM system.numbers WHERE sleepEachRow(0.01) SETTINGS max_block_size = 1';
    const running = async () =>
      (
        await select(
          engine,
          "SELECT 1 FROM system.processes WHERE startsWith(query, 'SELECT count')",
        )
      ).length;
    const leave = new AbortController();
    const asked = Promise.allSettled(
      Array.from({ length: 20 }, () => ask(endless, {}, leave.signal)),
    );
    await eventually(async () => expect(await running()).toBe(4));

    await pipeline.client.send(completion('meanwhile', 'accepted'));
    await pipeline.client.settle();
    const stored = "SELECT reward FROM episodes WHERE episode_id = 'meanwhile'";
    expect([await select(engine, stored), await running()]).toEqual([[{ reward: 0.75 }], 4]);
    // What `onpolicy status` asks goes past the queue.
    for (const query of [LEDGER, STRAYS, RECENT_EXCLUSIONS]) await pipeline.client.rows(query);
    expect(await running()).toBe(4);

    leave.abort();
    await asked;
    await eventually(async () => expect(await running()).toBe(0));
    expect(await ask('SELECT 1')).toEqual([200, '1\n']);
  });
});

it("tells an older server's functions apart, though they have no category", () => {
  const row = { alias_to: '', categories: '', is_aggregate: 0, origin: 'System' };
  const names = ['toDate', 'JSONExtractString', 'file', 'dictGet', 'hasColumnInTable'];
  expect(names.filter((name) => isAllowed({ ...row, name }))).toEqual(names.slice(0, 2));
  expect(isAllowed({ ...row, name: 'score', origin: 'ExecutableUserDefined' })).toBe(false);
});

it('has a role for a server, which ClickHouse parses', async () => {
  const statements = roleStatements({ database: 'rl', cluster: 'main' }, sqlSettings.parse({}));
  const parse = 'SELECT formatQuerySingleLine(arrayJoin({statements:Array(String)})) AS text';
  expect(await select(engine, parse, { statements })).toEqual([
    { text: 'CREATE ROLE IF NOT EXISTS rl_reader ON CLUSTER main' },
    { text: expect.stringContaining('readonly = 2, max_execution_time = 60 MIN 1 MAX 60, ') },
    { text: 'GRANT ON CLUSTER main SELECT ON rl.* TO rl_reader' },
  ]);
});
