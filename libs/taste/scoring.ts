import type { Policy } from '../config/config.js';
import type { PackedInference } from '../records/packed-tokens.js';
import type { ObservedInference, ObservedSignal } from '../records/types.js';
import { configuredOf } from '../scopes/names.js';
import { isAttempt } from '../tasks/rollouts/groups.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { candidateOfEvent } from './candidates.js';
import type { Taste } from './model.js';
import { scoreIdOf, TASTE } from './names.js';
import { paysForTaste } from './settings.js';
import { loadModel } from './stored.js';

type Served = Pick<
  ObservedInference,
  'id' | 'conversation_id' | 'episode_id' | 'arrived_at' | 'at'
>;

/** A score enters the log as feedback, so that a replay needs no model. It credits no single step. */
export function scoreSignal(served: Served, value: number, model: Taste): ObservedSignal {
  const { id, conversation_id, episode_id, arrived_at, at } = served;
  return {
    ...{ type: 'observed_signal', id: scoreIdOf(id), conversation_id, episode_id },
    ...{ arrived_at, at, signal: 'feedback', private: false, refers_to: null, name: TASTE },
    ...{ outcome: null, value, weight: null, scorer_version: model.version, secret: false },
  };
}

/** The scorer's models. It scores with those that it holds, and never waits for the warehouse. */
export class Tastes {
  /** Those whose reward has the term. */
  readonly policies: Policy[];
  private readonly models = new Map<string, Taste>();

  constructor(policies: Map<string, Policy>) {
    this.policies = [...policies.values()].filter(({ reward }) => paysForTaste(reward));
  }

  /** Where it fails, the models stay as they were. */
  async refresh(warehouse: Warehouse): Promise<void> {
    for (const { name } of this.policies) {
      const model = await loadModel(await warehouse.client(), name, this.models.get(name));
      if (model) this.models.set(name, model);
      else this.models.delete(name);
    }
  }

  /** The feedback that goes with an inference's observation, if its policy has a model. */
  scoresOf(event: PackedInference, observed: ObservedInference): ObservedSignal[] {
    const model = this.models.get(configuredOf(event.policy));
    if (!model || event.private || isAttempt(event)) return [];
    const score = model.score(event.scope, candidateOfEvent(event));
    return score === null ? [] : [scoreSignal(observed, score, model)];
  }
}
