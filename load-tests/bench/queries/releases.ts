// The release events of the history in traffic.ts. Its last canary is still running.
import { namesOf, BASE, type ReleaseEvent } from '../../../libs/release/release.js';
import { CANARY_PART, CYCLES, HISTORY_MS, SHARES, type History } from './traffic.js';

const CYCLE_MS = HISTORY_MS / CYCLES;
const nameOf = (policy: string, number: number): string =>
  number > 0 ? namesOf(policy, number).checkpoint : BASE;

export function releaseEvents({ start }: History, policy: string): ReleaseEvent[] {
  const after = (cycles: number): number => Math.round(start + cycles * CYCLE_MS);
  const events = Array.from({ length: CYCLES }, (_, cycle): ReleaseEvent[] => {
    const { batch_id, checkpoint } = namesOf(policy, cycle + 1);
    const parent = nameOf(policy, cycle);
    const file = { policy, batch_id, parent, uri: '', content_hash: '', reward_version: '' };
    const base = { base_revision: 'bench', tokenizer_hash: '' };
    const split = { policy, checkpoint, holdback: SHARES.holdback, unit: 'user' as const };
    const passed = (check: string): ReleaseEvent => ({
      type: 'checkpoint_evaluated',
      ...{ policy, checkpoint, check, verdict: 'pass', reason: '', measurements: {} },
      ...{ rollout_id: null, comparisons: [], examples: [] },
    });
    const trial = cycle + 1 - CANARY_PART;
    return [
      {
        type: 'batch_sealed',
        ...{
          ...file,
          ...base,
          trainer: 'external',
          checkpoints: [parent, nameOf(policy, cycle - 1)],
        },
        // The oldest of each cohort are surplus. Neither end falls on a whole minute.
        ...{ arrived_from: after(trial - 0.9) + 1234, arrived_until: after(trial) - 4321 },
        ...{ episodes: 0, mean_reward: 0, parent_uri: null, parent_content_hash: null },
        ...{ settings: {}, deadline: after(trial), reason: '' },
      },
      {
        type: 'checkpoint_published',
        ...{ ...file, ...base, checkpoint, kind: 'lora', base_model: 'bench', diagnostics: {} },
        ...{ kl: 0.01, entropy: 1, clipped_share: 0.1, effective_sample_size: 0.9 },
      },
      passed('probe'),
      passed('gate'),
      {
        type: 'canary_started',
        ...{ ...split, incumbent: parent, rollout_id: `${policy}-rollout-${cycle + 1}` },
        ...{ stage: 1, stages: 1, share: SHARES.canary },
        ...{ at: after(trial), deadline: after(cycle + 2), reason: '' },
      },
      { type: 'checkpoint_promoted', ...split, at: after(cycle + 1), reason: '' },
    ];
  }).flat();
  const period = { arrived_from: after(7.7) + 567, arrived_until: after(7.9) + 89 };
  return events
    .slice(0, -1)
    .toSpliced(6 * 8, 0, { type: 'period_excluded', policy, ...period, reason: 'an outage' });
}
