import type { Artifacts } from '../../artifacts/artifacts.js';
import { Closure } from '../../batches/closure.js';
import { summariseCohort, type Cohort } from '../../batches/cohort.js';
import type { Config, Policy } from '../../config/config.js';
import { describeError, InputError } from '../../errors/errors.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../../log/lag.js';
import type { Log } from '../../log/log.js';
import { whyTooBig } from '../../model/fit.js';
import { openModel } from '../../model/model.js';
import { withDeadline } from '../../processes/deadline.js';
import { Turnstile } from '../../processes/turnstile.js';
import { withWorker, type Worker } from '../../processes/worker.js';
import type { CheckpointPublished } from '../../records/types.js';
import { counted } from '../../text/numbers.js';
import { AbsentWarehouse } from '../../warehouse/server.js';
import type { Warehouse } from '../../warehouse/warehouse.js';
import type { Finding } from '../verdict.js';
import { assess, unknownEstimate } from './assess.js';
import { countWithin, firstRows } from './held-out.js';
import type { WeighingJob } from './weigh.js';
import type { WeighingMethods } from './worker.js';

const WEIGHING = { name: 'off-policy', entry: 'libs/gate/off-policy/worker.js' };
const EPISODE_COPIERS = WAREHOUSE.filter(({ topic }) => topic === 'usage' || topic === 'rewards');

/** Estimates a candidate's reward from what its parent served after its batch had ended. */
export class OffPolicy {
  private readonly closure: Closure;
  /** Policies take turns, so that memory holds one more copy of the model at most. */
  private readonly turns = new Turnstile(1);

  constructor(
    private readonly model: Config['model'],
    private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
  ) {
    this.closure = new Closure(log);
  }

  /** Throws on an outage of the log, the warehouse or the artifacts. */
  async estimate(
    { name, gate, training }: Policy,
    candidate: CheckpointPublished,
    trainedUntil: number,
    signal: AbortSignal,
  ): Promise<Finding> {
    const { min_ess, timeout } = gate.off_policy;
    const obstacle = await this.whyNot(candidate);
    if (obstacle) return unknownEstimate(obstacle);

    const cohort: Cohort = {
      policy: name,
      checkpoints: [candidate.parent],
      arrived_from: trainedUntil,
      arrived_until: await this.closure.closedUntil(name),
    };
    const episodes = await this.count(cohort, gate, signal);
    if (episodes < min_ess) {
      const cause = `${counted(episodes, 'held-out episode')}, under ${min_ess}`;
      return unknownEstimate(cause, { episodes });
    }

    const adapterDir = await this.artifacts.get(candidate).catch((error: unknown) => {
      if (error instanceof InputError) return error;
      throw error;
    });
    if (adapterDir instanceof InputError) return { verdict: 'fail', reason: adapterDir.message };
    const { source, engine, device } = this.model;
    const job: WeighingJob = {
      modelDir: source!,
      adapterDir,
      rows: await firstRows(await this.warehouse.client(), cohort, episodes),
      settings: training,
      compute: { engine, device },
    };
    try {
      const weighted = await this.turns.run(() =>
        withWorker(WEIGHING, signal, (worker: Worker<WeighingMethods>) =>
          withDeadline(worker.call('weigh', job), timeout, 'the model'),
        ),
      );
      return assess(weighted, min_ess);
    } catch (error) {
      signal.throwIfAborted();
      return unknownEstimate(describeError(error));
    }
  }

  private async count(cohort: Cohort, gate: Policy['gate'], signal: AbortSignal): Promise<number> {
    if (cohort.arrived_until <= cohort.arrived_from) return 0;
    await awaitConsumers(() => offsetsOf(this.log, EPISODE_COPIERS), signal);
    const client = await this.warehouse.client();
    // Too few need no look at their tokens.
    const { episodes } = await summariseCohort(client, cohort);
    const bounds = gate.off_policy;
    return episodes < bounds.min_ess ? episodes : countWithin(client, cohort, bounds);
  }

  private async whyNot({ kind }: CheckpointPublished): Promise<string | null> {
    if (kind !== 'lora') return 'the candidate is not an adapter';
    if (this.warehouse instanceof AbsentWarehouse) return 'the evaluator needs warehouse.url';
    const { source, url, device } = this.model;
    const fault = await openModel(source!).then(
      // The built-in sampler holds a copy of its own.
      ({ config }) => whyTooBig(config, { copies: url ? 1 : 2, device }),
      (error: unknown) => describeError(error).split('. ')[0]!,
    );
    return fault && `the evaluator cannot run the model: ${fault}`;
  }
}
