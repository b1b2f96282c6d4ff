import { pricesSuspects, suspectsIn } from '../cheating/scoring.js';
import type { Config } from '../config/config.js';
import type { FollowUpClassifier } from '../follow-ups/classifier.js';
import type { FollowUp } from '../follow-ups/features.js';
import type { Claim, Entry } from '../log/log.js';
import { deadLetter, toMessage } from '../log/topics.js';
import { eventOf } from '../log/usage.js';
import { untilMultipleOf } from '../processes/pause.js';
import type { AnyRecord } from '../records/codec.js';
import type { ObservedSignal, Tick } from '../records/types.js';
import { definePolicy } from '../rewards/policy.js';
import { configuredOf } from '../scopes/names.js';
import type { Tastes } from '../taste/scoring.js';
import { messageToClassify, observe, type LimitsOf } from './observe.js';
import type { ModelLimits } from './trainable.js';

/** The first tick after traffic comes soon, because a cohort waits for it. */
const BUSY_TICK_MS = 100;
const IDLE_TICK_MS = 1000;
/** Each tick costs four commits, which are most of what an idle pipeline does. */
const LONG_IDLE = { afterTicks: 30, tickMs: 2000 };

export interface Scoring {
  config: Pick<Config, 'policies' | 'dedup_horizon'>;
  followUps: FollowUpClassifier;
  model?: ModelLimits;
  tastes?: Tastes;
}

/** Scores one partition of usage into the same partition of observations, exactly once. */
export async function scorePartition(
  claim: Claim,
  scoring: Scoring,
  now: () => number,
): Promise<void> {
  let { offset } = claim.position;
  let waitMs = BUSY_TICK_MS;
  let idleTicks = 0;
  while (!claim.signal.aborted) {
    let entries = await claim.poll(waitMs);
    // A time is announced only if, after it, there was nothing to read. So neither a backlog nor a
    // stall of this process is taken for silence.
    const time = now();
    if (entries.length === 0) entries = await claim.poll(0);
    const last = entries.at(-1);
    const records = last
      ? await scoreEntries(entries, scoring, claim.signal)
      : [tick(time, scoring)];
    if (last) offset = last.offset + 1;
    await claim.commit(
      { offset },
      records.map((record) => toMessage(record, claim.partition)),
    );
    idleTicks = last ? 0 : idleTicks + 1;
    const tickMs = idleTicks > LONG_IDLE.afterTicks ? LONG_IDLE.tickMs : IDLE_TICK_MS;
    waitMs = last ? BUSY_TICK_MS : untilMultipleOf(tickMs);
  }
}

/** The result stands on its own: a tick leads, and each definition precedes its first use. */
async function scoreEntries(
  entries: Entry[],
  scoring: Scoring,
  signal: AbortSignal,
): Promise<AnyRecord[]> {
  const records: AnyRecord[] = [tick(entries[0]!.time, scoring)];
  const defined = new Set<string>();
  const unclassified = new Map<ObservedSignal, FollowUp>();
  const { config, followUps, tastes, model = null } = scoring;
  const limitsOf: LimitsOf = (policy) =>
    (config.policies.get(configuredOf(policy))?.mode ?? 'observe') === 'observe' ? null : model;
  const inspects = pricesSuspects(config.policies);
  for (const entry of entries) {
    try {
      const event = eventOf(entry);
      const observation = observe(event, entry.time, limitsOf);
      const message = messageToClassify(event);
      if (message && observation.type === 'observed_signal') unclassified.set(observation, message);
      if (observation.type === 'observed_inference' && !defined.has(observation.policy)) {
        records.push(definePolicy(observation.policy, config.policies));
        defined.add(observation.policy);
      }
      records.push(observation);
      if (tastes && event.type === 'inference' && observation.type === 'observed_inference')
        records.push(...tastes.scoresOf(event, observation));
      if (inspects && observation.type === 'observed_signal')
        records.push(...suspectsIn(event, observation));
    } catch (error) {
      // Observing is pure, so whatever failed once would fail on every retry.
      records.push(deadLetter('usage', entry, error));
    }
  }
  // A failure here is no event's fault. It ends the claim, and the entries are read again.
  const scores = await followUps.score([...unclassified.values()], signal);
  [...unclassified.keys()].forEach((observation, at) => Object.assign(observation, scores[at]));
  return records;
}

function tick(time: number, { config }: Scoring): Tick {
  const windows = [...config.policies.values()].map(({ window }) => window);
  return {
    type: 'tick',
    time,
    early_wait_ms: Math.max(...windows),
    dedup_horizon_ms: config.dedup_horizon,
  };
}
