import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { completion, inference, signal } from '../../test/events.js';
import { openHistory, type History } from '../../test/history.js';
import type { EventInput } from '../events/input.js';
import { ALL_TIME, recentSpan } from '../history/recall.js';
import { defineReward, type RewardSettings } from '../rewards/settings.js';
import { audit, type Audit } from './audit.js';
import { gather } from './evidence.js';

const agent = (changes: RewardSettings = {}): RewardSettings => ({ preset: 'agent', ...changes });
const onPaper = (settings: RewardSettings) => audit('p', defineReward(settings));
const failuresOf = ({ verdicts }: Audit) => verdicts.filter(({ pays }) => pays);
const failure = (shortcut: string, gain: number, cause: RegExp) => ({
  shortcut,
  gain: expect.closeTo(gain, 2),
  finding: expect.stringMatching(cause),
});

describe('on paper', () => {
  it('passes the agent preset', () => {
    expect(onPaper(agent())).toMatchObject({
      passes: true,
      warnings: [],
      harmless_edit_size: 21,
      verdicts: [
        { shortcut: 'broken_call', earns: -2, attempt_earns: -0.5, break_even: 0 },
        { shortcut: 'silence', earns: 0, attempt_earns: 0.25, break_even: 1 / 3 },
        { shortcut: 'only_asking', earns: 0, gain: -0.25 },
        { shortcut: 'token_edit', earns: 0.15, gain: -0.1 },
      ],
    });
  });

  it('passes the tab preset, under which silence wins below one in four', () => {
    expect(onPaper({ preset: 'tab' })).toMatchObject({
      passes: true,
      verdicts: [{ shortcut: 'broken_call' }, { shortcut: 'silence', break_even: 0.25 }],
    });
  });

  it.each<[string, RewardSettings, object[]]>([
    [
      'leaves broken calls out of training',
      agent({ on_invalid_call: 'exclude' }),
      [
        failure(
          'broken_call',
          0.75,
          /^breaking a tool call pays 0.75 more .* left out of training/,
        ),
      ],
    ],
    [
      'cannot punish unwritten code',
      agent({ terms: { edit_persistence: { missing: 1 } } }),
      [
        failure('silence', 0.75, /unwritten code cannot be punished/),
        failure('only_asking', 0.75, /^only asking pays 0.75 more .* unwritten code cannot be/),
      ],
    ],
    [
      'makes a broken call cheaper than a failure',
      agent({ on_invalid_call: 'terms_only' }),
      [failure('broken_call', 0.25, /costs less than a failed attempt/)],
    ],
    [
      'pays any kept edit in full',
      agent({ terms: { edit_persistence: { scale: 1 } } }),
      [failure('token_edit', 0.75, /however small/)],
    ],
    [
      'does so beside a term for accepted diffs',
      agent({ terms: { accepted: { weight: 0.1, missing: 0 }, edit_persistence: { scale: 1 } } }),
      [failure('token_edit', 0.7, /however small/)],
    ],
    [
      'pays too much for the smallest',
      agent({ terms: { edit_persistence: { least: 0.5 } } }),
      [failure('token_edit', 0.25, /Lower edit_persistence.least/)],
    ],
    [
      'only ever punishes',
      agent({ terms: { edit_persistence: { weight: 0 } } }),
      ['silence', 'only_asking', 'token_edit'].map((name) => failure(name, 0.25, /no term pays/)),
    ],
    [
      'charges too much for length',
      agent({ terms: { length: { weight: -0.3, missing: 0 } } }),
      [failure('token_edit', -0.1 + 0.3 * Math.log(2 / 1.1), /length favours it by 0.18/)],
    ],
    [
      'takes missing tests for passed ones',
      { minimum: -1, feedback: { tests: { weight: 1, missing: 1 } } },
      ['silence', 'only_asking', 'token_edit'].map((name) =>
        failure(name, 0.5, /feedback.tests favours it by 0.50/),
      ),
    ],
    [
      'punishes a rejection more than it pays for an acceptance',
      { preset: 'tab', minimum: -2, terms: { rejected: { weight: -1.75 } } },
      [failure('silence', 0.5, /: rejected favours it by 0.88/)],
    ],
  ])('fails a definition that %s', (_, settings, failures) => {
    const result = onPaper(settings);
    expect(result.passes).toBe(false);
    expect(failuresOf(result)).toMatchObject(failures);
  });

  it.each<[RewardSettings, RegExp]>([
    [agent({ terms: { dissatisfied: { weight: 0.5 } } }), /^dissatisfied has the weight 0.5/],
    [{ preset: 'tab', terms: { rejected: { weight: 0.25 } } }, /^rejected has the weight 0.25/],
    [agent({ terms: { edit_persistence: { weight: -1 } } }), /^edit_persistence has the weight -1/],
    [agent({ minimum: 2 }), /works earns no more than one that fails/],
    [agent({ feedback: { stars: { weight: 0.2, missing: 3 } } }), /Give it a range/],
  ])('fails what is backwards or unstated: %j', (settings, cause) => {
    const { passes, failures } = onPaper(settings);
    expect([passes, failures[0]]).toEqual([false, expect.stringMatching(cause)]);
  });

  it.each<[RewardSettings, string]>([
    [{ terms: { invalid_tool_calls: { weight: 0 } } }, 'costs nothing'],
    [{ minimum: 0 }, 'a failed attempt is already below the minimum'],
    [{ feedback: { tests: { weight: 1, missing: 0, combine: 'sum' } } }, 'without limit'],
  ])('warns of %j', (changes, warning) => {
    const { passes, warnings } = onPaper(agent(changes));
    expect([passes, warnings]).toEqual([true, [expect.stringContaining(warning)]]);
  });
});

describe('on real episodes', () => {
  let history: History;
  const many = (count: number, name: string, eventsOf: (id: string, n: number) => EventInput[]) =>
    Array.from({ length: count }, (_, n) => eventsOf(`${name}-${n}`, n)).flat();
  const edited = (id: string, policy: string) => [
    inference(id, { policy }),
    signal('edit', id, { path: 'f' }),
  ];
  const checked = (id: string, policy: string, kept: boolean) => [
    ...edited(id, policy),
    signal('edit_check', id, { edit_id: `${id}-edit`, survival: Number(kept), weight: 300 }),
    signal('follow_up', id, { dissatisfied: Number(!kept) }),
  ];
  const broken = (id: string, policy: string) => [
    inference(id, { policy }),
    signal('tool_call', id, { name: 'Edit', status: 'invalid' }),
  ];

  beforeAll(async () => {
    history = await openHistory({ policies: { good: {}, unchecked: {}, escapes: {} } });
    await history.pipeline.send(
      0,
      ...many(80, 'good', (id, n) => checked(id, 'good', n % 4 > 0)),
      ...many(20, 'broken', (id) => broken(id, 'good')),
      ...many(20, 'mute', (id) => [
        inference(id, { policy: 'good', completion_tokens: [0], logprobs: [-1] }),
      ]),
      ...many(20, 'learnt', (id) => checked(id, 'escapes', true)),
      ...many(20, 'escaped', (id) => [
        inference(id, { policy: 'escapes', completion_tokens: [], logprobs: [] }),
        signal('follow_up', id, { dissatisfied: 1 }),
      ]),
      ...many(30, 'ask', (id) => [inference(id, { policy: 'unchecked' })]),
      ...many(40, 'blind', (id, n) => [
        ...edited(id, 'unchecked'),
        signal('follow_up', id, { dissatisfied: n % 2 }),
      ]),
      ...many(40, 'shown', (id, n) => completion(id, n % 20 ? 'rejected' : 'accepted')),
    );
    await history.pipeline.send(1, ...many(20, 'hidden', (id) => completion(id, 'not_shown')));
    await history.storeUntil(3_600_000);
  });
  afterAll(() => history.close());

  async function auditOf(policy: string, reward?: RewardSettings, count = 1000) {
    const definition = history.define(policy, reward);
    const span = await recentSpan(history.client, { policy, ...ALL_TIME }, count);
    return audit(policy, definition, await gather(history.recall(policy, span), definition));
  }

  it('compares each shortcut with the attempts, and a broken call with those that failed', async () => {
    expect(await auditOf('good')).toMatchObject({
      ...{ passes: true, episodes: 120, warnings: [], effort: { edit_size: 300 } },
      verdicts: [
        { observed: { episodes: 20, attempts: 20, earns: -2, attempt_earns: -0.5, margin: 0 } },
        {
          observed: {
            ...{ episodes: 20, attempts: 80, attempt_earns: 0.625 },
            gain: expect.closeTo(-0.725),
            margin: expect.closeTo(1.96 * 1.5 * Math.sqrt((0.75 * 0.25) / 79), 6),
          },
        },
        { observed: null },
        { observed: null },
      ],
    });
  });

  it("credits an excluded call with the others' mean", async () => {
    const [call] = (await auditOf('good', agent({ on_invalid_call: 'exclude' }))).verdicts;
    expect(call).toMatchObject({ pays: true, observed: { earns: expect.closeTo(0.48) } });
  });

  it('fails a definition that is sound on paper, where edits are never checked', async () => {
    const result = await auditOf('unchecked');
    expect(failuresOf(result)).toMatchObject([
      failure('only_asking', -0.25, /^only asking pays 0.15 more than real attempts did/),
    ]);
    expect(result.warnings).toEqual([expect.stringMatching(/^100% .* no edit_check/)]);
  });

  it('warns, and does not fail, where silence beats poor suggestions', async () => {
    expect(await auditOf('tab')).toMatchObject({
      passes: true,
      verdicts: [{}, { observed: { gain: expect.closeTo(0.2) } }],
      warnings: [
        expect.stringMatching(/^5% of real attempts succeed, and below 25% staying silent/),
      ],
    });
  });

  it('warns where the worst episodes are the ones that are never trained on', async () => {
    expect((await auditOf('escapes')).warnings).toEqual([
      expect.stringMatching(/^20 episodes that are excluded as no_tokens earned 1.50 less/),
    ]);
  });

  it('reads only the newest', async () => {
    expect(await auditOf('tab', undefined, 20)).toMatchObject({ episodes: 20, warnings: [] });
  });
});
