import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { BATCH_REASONS, judged } from '../libs/export/selection.js';
import { evaluated } from '../libs/gate/verdict.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { EmbeddedWarehouse } from '../libs/warehouse/embedded.js';
import { SERVICE_NAMES } from '../services/runtime/service-names.js';
import { onpolicy } from './cli.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { adapterFiles, outsideTrainer } from './outside-trainer.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

const external = { trainer: 'external', reward: 'tab', batch: { min_episodes: 2 } } as const;
const unramped = { ...external, canary: { ramp: [] } };
const policies = {
  served: unramped,
  learned: unramped,
  ramped: external,
  approved: { ...unramped, approval: true },
  outage: { ...external, batch: { min_episodes: 60 } },
};
type Name = keyof typeof policies;

let pipeline: RunningPipeline;
let log: LmdbLog;
let episodes = 0;

beforeAll(async () => {
  const opening = jest.spyOn(LmdbLog, 'open');
  const services = SERVICE_NAMES.filter((name) => name !== 'trainer');
  pipeline = await runPipeline({ model: { source: TINY_CODE }, policies }, services);
  log = await (opening.mock.results[0]!.value as Promise<LmdbLog>);
  await Promise.all([
    train('served', 1).then(() => train('served', 2)),
    train('learned', 1).then(() => train('learned', 2)),
    train('ramped', 1, 'canary_started'),
    train('approved', 1, 'approval_requested'),
  ]);
});
afterAll(() => pipeline.stop().catch(() => undefined));

const trainerOf = (policy: Name) => outsideTrainer(pipeline.url, policy);
const statusOf = async (policy: Name) =>
  (await pipeline.client.status()).policies.find(({ name }) => name === policy)!;
const metric = (line: string) =>
  eventually(async () => {
    expect(await (await fetch(`${pipeline.url}/metrics`)).text()).toContain(`onpolicy_${line}`);
  });
const ledgerOf = (policy: Name) =>
  pipeline.query(
    `SELECT coalesce(excluded_reason, status) AS fate, episodes FROM ledger WHERE policy = '${policy}' ORDER BY fate`,
  );

/** Without `outcomes`, as a client sends them whose reporting has broken. */
async function send(policy: Name, count: number, outcomes = true) {
  const checkpoint = (await statusOf(policy)).live;
  const events = Array.from({ length: count }, () =>
    completion(`e${episodes++}`, 'accepted', { policy, checkpoint }),
  ).flat();
  await pipeline.client.send(events.filter(({ type }) => outcomes || type !== 'suggestion'));
  const sentAt = Date.now();
  await eventually(() => expect(Date.now()).toBeGreaterThan(sentAt));
}

async function train(
  policy: Name,
  nth: number,
  until: 'checkpoint_promoted' | 'canary_started' | 'approval_requested' = 'checkpoint_promoted',
) {
  const trainer = trainerOf(policy);
  await send(policy, 2);
  const batch = await trainer.event('batch_sealed', nth);
  await trainer.answer(await trainer.prepare(batch, await adapterFiles(`${policy}${nth}`)));
  await trainer.event(until, nth);
}

describe('a rollback', () => {
  it('fails no request, gives the next ones to the parent, and waits for no warehouse', async () => {
    const hang = jest.spyOn(EmbeddedWarehouse.prototype, 'client');
    const [before, after]: [string[], string[]] = [[], []];
    let served = before;
    const done = new AbortController();
    const users = Array.from({ length: 4 }, async (_, user) => {
      for (let turn = 0; !done.signal.aborted; turn++) {
        const request = { model: 'served', prompt: 'def', max_tokens: 2 };
        const caller = { user: `u${user}`, episode: `u${user}-${turn}` };
        // A request counts where it began.
        const answers = served;
        answers.push((await pipeline.client.complete(request, caller)).checkpoint);
      }
    });
    try {
      await pipeline.client.operate('served', { action: 'pause', reason: 'r' });
      await send('served', 2);
      await pipeline.client.settle();
      const real = await (hang.mock.results.at(-1)!.value as ReturnType<
        EmbeddedWarehouse['client']
      >);
      const asked = jest.spyOn(real, 'query').mockImplementation(async () => {
        await once(done.signal, 'abort');
        throw new Error('the warehouse hung');
      });
      await pipeline.client.operate('served', { action: 'resume', reason: 'r' });
      await eventually(() => {
        expect(asked.mock.calls.some(([call]) => call.query_params?.policy === 'served')).toBe(
          true,
        );
      });

      const request = {
        action: 'rollback',
        checkpoint: 'served-0002',
        reason: 'r',
        wait: 60,
      } as const;
      expect(await pipeline.client.operate('served', request)).toMatchObject({
        outcome: 'done',
        answer: { type: 'checkpoint_rolled_back', restored: 'served-0001', dropped: [] },
      });
      served = after;
      await eventually(() => expect(after.length).toBeGreaterThan(12));
      await expect(pipeline.client.operate('served', request)).rejects.toThrow(
        'served-0001 is live',
      );
    } finally {
      jest.restoreAllMocks();
      done.abort();
      await Promise.all(users);
    }
    expect([before[0], new Set(after)]).toEqual(['served-0002', new Set(['served-0001'])]);
  });
});

describe('an approval', () => {
  it('alerts until `promote` gives it', async () => {
    await metric('awaiting_approval{policy="approved"} 1');
    expect((await statusOf('approved')).waiting_for).toContain('onpolicy rollback approved-0001');
    expect(
      await onpolicy('promote', 'approved-0001', '--reason', 'read it', '--url', pipeline.url),
    ).toMatchObject({
      code: 0,
      stdout: 'Promoted approved-0001; approved serves it. Reason: by an operator: read it\n',
    });
    await metric('awaiting_approval{policy="approved"} 0');
  });
});

describe("a signal's outage", () => {
  it('holds sealing until the period is excluded, and the next until it is accepted', async () => {
    const trainer = trainerOf('outage');
    for (const outcomes of [true, false, true]) await send('outage', 20, outcomes);
    const hold = await trainer.event('coverage_changed');
    expect(hold).toMatchObject({ signal: 'suggestion', usual: 1, found: 0 });
    expect(hold.reason).toContain('onpolicy exclude --policy outage --since 20');
    await metric('held{policy="outage",kind="coverage"} 1');

    const { stdout } = await onpolicy('exclude', '--url', pipeline.url);
    expect(stdout).toMatch(/^Excluded 20 episodes of outage.*\nNo checkpoint has learned/);
    expect(await ledgerOf('outage')).toEqual([
      { fate: 'excluded_period', episodes: 20 },
      { fate: 'ready', episodes: 40 },
    ]);

    await send('outage', 20, false);
    await trainer.event('coverage_changed', 2);
    expect(await statusOf('outage')).toMatchObject({ batches: 0, holds: [{ kind: 'coverage' }] });
    await pipeline.client.operate('outage', { action: 'resume', reason: 'it is meant' });
    // Of the 80 in its span.
    expect(await trainer.event('batch_sealed')).toMatchObject({ episodes: 60 });
  });

  it('holds a canary whose stage has passed', async () => {
    for (const outcomes of [true, false]) await send('ramped', 20, outcomes);
    await pipeline.client.settle();
    const { rollout_id } = await trainerOf('ramped').event('canary_started');
    const finding = { verdict: 'pass', reason: 'r', rollout_id } as const;
    await log.append([
      toMessage(evaluated({ policy: 'ramped', checkpoint: 'ramped-0001' }, 'canary', finding)),
    ]);
    await trainerOf('ramped').event('coverage_changed');
    expect(await statusOf('ramped')).toMatchObject({
      candidate: { checkpoint: 'ramped-0001', stage: 1, stages: 2, share: 0.1 },
      waiting_for: 'an operator, to lift the hold',
    });
  });
});

describe('an exclusion', () => {
  it('names what learned from the period, and ends the batch that would', async () => {
    const trainer = trainerOf('learned');
    const first = await trainer.event('batch_sealed');
    const reason = 'bad client';
    expect(
      await pipeline.client.exclude('learned', { since: 0, until: first.arrived_until, reason }),
    ).toMatchObject({
      episodes: 0,
      abandoned: null,
      checkpoints: [
        { checkpoint: 'learned-0001', episodes: 2, role: 'ancestor', serves: false },
        { checkpoint: 'learned-0002', episodes: 0, role: 'live', serves: true },
      ],
    });

    await expect(
      pipeline.client.exclude('learned', { since: 0, until: '2200-01-01', reason }),
    ).rejects.toThrow('at most a day ahead');

    await send('learned', 2);
    const third = await trainer.event('batch_sealed', 3);
    const late = await trainer.prepare(third, await adapterFiles('late'));
    const period = { since: third.arrived_from, until: third.arrived_until, reason };
    const outcome = { episodes: 2, abandoned: 'learned-batch-0003', checkpoints: [] };
    expect(await pipeline.client.exclude('learned', { ...period, dry_run: true })).toMatchObject(
      outcome,
    );
    expect(await statusOf('learned')).toMatchObject({ phase: 'training' });
    expect(await pipeline.client.exclude('learned', period)).toMatchObject(outcome);
    expect(await statusOf('learned')).toMatchObject({ phase: 'collecting', failure: null });

    // An answer that raced the exclusion to the log, and lost.
    const published = await trainer.event('checkpoint_published', 2);
    await log.append([
      toMessage({ ...published, ...late, kind: 'lora', checkpoint: 'learned-0003' }),
    ]);
    expect(await pipeline.client.exclude('learned', period)).toMatchObject({ checkpoints: [] });
    expect(await ledgerOf('learned')).toEqual([
      { fate: 'excluded_period', episodes: 2 },
      { fate: 'trained', episodes: 4 },
    ]);
    // An export leaves out also those that were trained on before they were excluded.
    const exported = judged({ policy: 'learned', harmless: BATCH_REASONS });
    expect(
      await pipeline.query(
        `SELECT left_out, count() AS episodes FROM (${exported}) GROUP BY ALL ORDER BY ALL`,
      ),
    ).toEqual([
      { left_out: 'excluded_period', episodes: 4 },
      { left_out: null, episodes: 2 },
    ]);
  });
});

describe('a stopped folder', () => {
  it("takes a rollback, and leaves another policy's canary alone", async () => {
    await pipeline.stop();
    const { data } = pipeline;
    expect(await onpolicy('rollback', 'learned-0001', '--data', data)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(
        'Rolled back learned-0001, and dropped learned-0002; learned serves base',
      ),
    });

    pipeline = await runPipeline({ data, policies }, ['gateway']);
    expect(await statusOf('ramped')).toMatchObject({ phase: 'canary' });
    expect(
      await onpolicy('rollback', '--policy', 'served', '--wait', '0', '--url', pipeline.url),
    ).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(
        'the rollback of served-0001 is on the log, but no controller',
      ),
    });

    // With no model, every policy is only observed.
    await pipeline.stop();
    pipeline = await runPipeline({ data, policies }, ['gateway', 'controller']);
    await eventually(async () => expect(await statusOf('served')).toMatchObject({ live: 'base' }));
  });
});
