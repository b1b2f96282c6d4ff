import { loadConfig } from '../libs/config/load.js';
import { evaluated } from '../libs/gate/verdict.js';
import type { CheckpointEvaluated, OperatorRequested } from '../libs/records/types.js';
import { decide, type ReleaseCommand } from '../libs/release/decide.js';
import { evolve } from '../libs/release/evolve.js';
import { nextStep } from '../libs/release/next-step.js';
import {
  canaryOf,
  initialRelease,
  liveOf,
  namesOf,
  trialOf,
  type ReleaseEvent,
} from '../libs/release/release.js';
import type { ReleaseSettings } from '../libs/release/settings.js';
import { configuredOf } from '../libs/scopes/names.js';

/** One policy's checkpoint events, with the test playing the trainer, the evaluator and the operator. */
export class ReleaseStory {
  readonly events: ReleaseEvent[] = [];
  settings: ReleaseSettings;
  now = 0;

  constructor(
    settings: object = {},
    readonly policy = 'tab',
  ) {
    const config = loadConfig({ flags: { policies: { [configuredOf(policy)]: settings } } });
    this.settings = { ...config.policies.get(configuredOf(policy))!, mode: 'release' };
  }

  get state() {
    return this.events.reduce(evolve, initialRelease(this.policy));
  }

  get step() {
    return nextStep(this.state, this.settings, this.now);
  }

  add(...events: ReleaseEvent[]) {
    this.events.push(...events);
    return this;
  }

  command(command: ReleaseCommand) {
    return this.add(...decide(this.state, command));
  }

  /** The controller does all that it can, and gives the events that it appended. */
  control(): ReleaseEvent[] {
    const known = this.events.length;
    for (let { step } = this; step.type !== 'wait' && step.type !== 'collect'; { step } = this) {
      const before = this.events.length;
      if (this.command(step).events.length === before) throw new Error(`${step.type} did nothing`);
    }
    return this.events.slice(known);
  }

  seal() {
    const arrived_from = this.state.sealedUntil;
    return this.command({
      type: 'seal',
      batch: {
        ...{ trainer: 'builtin', arrived_from, arrived_until: arrived_from + 10, episodes: 2 },
        ...{ mean_reward: 0, reward_version: 'v', uri: 'u', content_hash: 'h', reason: 'r' },
        ...{ base_revision: 'r', tokenizer_hash: null, settings: {}, deadline: this.now + 60_000 },
      },
    });
  }

  publish(fields: object = {}) {
    const { policy, state } = this;
    return this.add({
      type: 'checkpoint_published',
      ...{ policy, ...namesOf(policy, state.batches), parent: liveOf(state), kind: 'lora' },
      ...{ base_model: 'm', base_revision: 'r', tokenizer_hash: 't', uri: 'u', content_hash: 'h' },
      ...{ reward_version: 'v', kl: 0, entropy: 1, clipped_share: 0, effective_sample_size: 1 },
      ...{ diagnostics: {}, ...fields },
    });
  }

  /** A verdict on the candidate or, with none, on the live checkpoint. */
  judge(check: string, verdict: CheckpointEvaluated['verdict'] = 'pass', fields: object = {}) {
    const { policy, state } = this;
    const checkpoint = trialOf(state)?.candidate.checkpoint ?? liveOf(state);
    const rollout_id = canaryOf(state)?.rollout_id ?? null;
    const finding = { verdict, reason: `${check}: ${verdict}`, rollout_id };
    return this.add({ ...evaluated({ policy, checkpoint }, check, finding), ...fields });
  }

  /** A new candidate that has passed the gate and the probe. */
  clear() {
    return this.seal().publish().judge('probe').judge('gate');
  }

  /** A new candidate in the first stage of its canary. */
  canary() {
    this.clear().control();
    return this;
  }

  /** A new candidate that goes all the way. */
  release() {
    this.canary();
    while (this.state.cycle.phase === 'canary' && this.judge('canary').control().length > 0);
    return this;
  }

  request(action: OperatorRequested['action'], checkpoint: string | null = null) {
    const { policy, now: at } = this;
    return this.add({ type: 'operator_requested', policy, action, checkpoint, at, reason: 'why' });
  }
}
