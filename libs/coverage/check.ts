import type { ClickHouseClient } from '@clickhouse/client';
import type { Policy } from '../config/config.js';
import type { ReleaseCommand } from '../release/decide.js';
import type { Step } from '../release/next-step.js';
import type { Release } from '../release/release.js';
import { firstOutage, type Outage } from './outages.js';
import { signalsOf, type WatchedSignal } from './signals.js';
import { readSlices } from './slices.js';

/** Whether a step moves a candidate on by itself, which it must not do during an outage. */
export function restsOnSignals({ type }: Step, release: Release, { coverage }: Policy): boolean {
  const isAsked = release.requests.length > 0;
  const movesOn = type === 'start_stage' || type === 'ask' || (type === 'promote' && !isAsked);
  return movesOn && coverage.hold && !release.outage;
}

/**
 * The hold that the episodes since the last batch call for, if they do. All that arrived before
 * `until` must be closed and in the warehouse.
 */
export async function checkCoverage(
  client: ClickHouseClient,
  { name, reward, canary, coverage }: Policy,
  { sealedUntil, coverageSince }: Release,
  until: number,
): Promise<ReleaseCommand | null> {
  if (!coverage.hold) return null;
  const signals = signalsOf(reward);
  const since = Math.max(sealedUntil, coverageSince);
  const scope = { policy: name, unit: canary.unit, past: coverageSince, since, until };
  const changes = (await readSlices(client, signals, scope)).flatMap((slices, at) => {
    const [signal, outage] = [signals[at]!, firstOutage(slices, since, coverage)];
    return outage ? { signal: signal.name, ...outage, reason: explain(name, signal, outage) } : [];
  });
  // A resumption accepts all that came before the period's end, so the first to end goes first.
  const [change] = changes.sort((a, b) => a.arrived_until - b.arrived_until);
  return change ? { type: 'hold', change } : null;
}

function explain(policy: string, { name, among }: WatchedSignal, outage: Outage): string {
  const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
  const [since, until] = [outage.arrived_from, outage.arrived_until].map((time) =>
    new Date(time).toISOString(),
  );
  return (
    `${percent(outage.found)} of ${among} had the signal ${name} in a period, against ` +
    `${percent(outage.usual)} outside it. If that was an outage, run ` +
    `\`onpolicy exclude --policy ${policy} --since ${since} --until ${until}\`. ` +
    `To train on those episodes as they are, run \`onpolicy resume --policy ${policy}\``
  );
}
