import { describe, expect, it } from '@jest/globals';
import type { PolicyStatus } from '../operating/choice.js';
import { alertsOf } from './alerts.js';
import { busiestFirst } from './ledger.js';
import { placeOf, rollbackOf } from './lineage.js';
import { listingOf } from './listing.js';
import { describeEstimate, metricsIn } from './metrics.js';
import type { LedgerRow, MetricsRow } from './queries.js';
import { csvOf, readResult, RESULT_FORMAT, type Table } from './result.js';

const policy = (fields: object = {}) =>
  ({
    name: 'p',
    live: 'p-2',
    candidate: null,
    holds: [],
    failure: null,
    explore_share: 0,
    ...fields,
  }) as unknown as PolicyStatus;

describe('alerts', () => {
  const status = (policies: PolicyStatus[], unrecorded_inferences = 0) => ({
    model: null,
    policies,
    unrecorded_inferences,
  });

  it('are none for a sound pipeline', () => {
    const strays = { late_events: 5, orphaned_signals: 5, dead_letters: 0 };
    expect(alertsOf({ status: status([policy()]), strays })).toEqual([]);
  });

  it('name each cause, errors first', () => {
    const troubled = policy({
      holds: [
        { kind: 'paused', reason: 'a drill' },
        { kind: 'halted', reason: 'a hack' },
      ],
      failure: { batch_id: 'b', reason: 'no memory' },
      phase: 'awaiting_approval',
      candidate: { checkpoint: 'p-3' },
    });
    const alerts = alertsOf({
      status: status([troubled], 2),
      notReady: 'the log is down',
      strays: { late_events: 0, orphaned_signals: 0, dead_letters: 1 },
      exclusions: [{ policy: 'p', excluded_reason: 'private', episodes: 10 }],
    });
    expect(alerts.map(({ level, message }) => `${level}: ${message}`)).toEqual([
      'error: The gateway is not ready: the log is down',
      'error: The proxy gave 2 answers that it could not record.',
      'error: The training of p is halted: a hack',
      'error: b was not trained: no memory',
      'warning: 1 record on the log could not be read.',
      'warning: The training of p is paused: a drill',
      'warning: p-3 awaits your approval.',
      'warning: p: only 0 of its last 10 episodes are trainable, and 10 are excluded as private',
    ]);
  });
});

describe('a lineage', () => {
  const release = policy({ candidate: { checkpoint: 'p-3' } });
  const lineage = ['p-1', 'p-2'];

  it.each([
    ['q', 'p-1', 'checkpoint_rejected', 'rejected'],
    ['q', 'p-1', null, 'dropped'],
    ['q', null, null, 'queued'],
    // Its base model has come back, or its name was proposed again.
    ['p-1', null, 'checkpoint_rolled_back', 'ancestor'],
  ] as const)('places %s, of %s and with %s, as %s', (checkpoint, parent, decision, place) => {
    expect(placeOf({ checkpoint, parent, decision }, release, lineage)).toBe(place);
  });

  it.each([
    ['p-3', 'p-2', []],
    ['p-2', 'p-1', ['p-3']],
    ['p-1', 'base', ['p-2', 'p-3']],
  ])('after a rollback of %s serves %s, without %j', (checkpoint, restored, dropped) => {
    expect(rollbackOf(checkpoint, release, lineage)).toEqual({ restored, dropped });
  });
});

it('orders policies by batches and then episodes, with those that left the configuration', () => {
  const configured = ['idle', 'trained'].map((name, batches) => ({ name, batches }));
  const ledger = [{ policy: 'gone', status: 'ready', episodes: 9 }] as LedgerRow[];
  expect(busiestFirst(configured, ledger)).toEqual(['trained', 'gone', 'idle']);
});

it.each([
  [{ 'true OR 1': '1', status: 'pending', order: 'constructor', pages: 'x' }, {}],
  [
    { user_id: "'", pages: '1e9' },
    { user_id: "'", pages: 10 },
  ],
  [
    { status: 'ready', order: 'worst', pages: '-2.5' },
    { status: 'ready', order: 'worst' },
  ],
])('reads the link %j as a listing', (params, listing) => {
  expect(listingOf(params)).toEqual({ order: 'newest', pages: 1, ...listing });
});

it('shows the metrics that were observed, with no share beyond 100%', () => {
  const row = {
    ...{ mean_reward: 0.5, reward_standard_error: null, mean_invalid_tool_calls: 0 },
    ...{ mean_edit_persistence: 0.9, edit_persistence_standard_error: 0.1 },
    ...{ accept_rate: null, mean_dissatisfied: null, mean_latency_ms: null },
  } as MetricsRow;
  expect(metricsIn([row]).map((metric) => describeEstimate(metric, row))).toEqual([
    '+0.500',
    '90% [70.4%, 100%]',
  ]);
  const alike = { ...row, mean_edit_persistence: 1, edit_persistence_standard_error: 0 };
  expect(describeEstimate(metricsIn([alike])[1]!, alike)).toBe('100%');
});

describe('a result', () => {
  const inBytes = (text: string, format = RESULT_FORMAT) =>
    new Response(ReadableStream.from([...Buffer.from(text)].map((byte) => Uint8Array.of(byte))), {
      headers: { 'x-clickhouse-format': format },
    });
  const HEAD = '["a", "n"]\n["String", "Nullable(Int64)"]\n';

  it('is read across any cut of its bytes, with its totals', async () => {
    const { content, isCut } = await readResult(inBytes(`${HEAD}["é😀", "ᴺᵁᴸᴸ"]\n\n["", "1"]\n`));
    expect([(content as Table).rows, isCut]).toEqual([
      [
        ['é😀', null],
        ['', '1'],
      ],
      false,
    ]);
  });

  it('is cut after its last whole row within the bound', async () => {
    const body = inBytes(HEAD + '["x", "1"]\n'.repeat(100));
    expect(await readResult(body, HEAD.length + 25)).toMatchObject({
      content: {
        rows: [
          ['x', '1'],
          ['x', '1'],
        ],
      },
      isCut: true,
    });
  });

  it('is text in any other format', async () => {
    expect(await readResult(inBytes(HEAD, 'JSONCompactEachRow'))).toEqual({
      content: HEAD,
      isCut: false,
    });
  });

  it.each([
    ...['=1', '+1', '-1', '@a', '\ta', '\r=1', '  =1', '\0=1', '＝1'].map(
      (text) => [text, false, `"'${text}"`] as const,
    ),
    ['a="b",c\n', false, '"a=""b"",c\n"'],
    ['-1.5', true, '-1.5'],
    ['-inf', true, `"'-inf"`],
  ] as const)('writes %j to CSV so that it is no formula', (value, isNumber, cell) => {
    const columns = [{ name: 'a', type: '', isNumber }];
    expect(csvOf({ columns, rows: [[value]] })).toBe(`\uFEFF"a"\r\n${cell}\r\n`);
  });
});
