import { randomUUID } from 'node:crypto';
import type { Config, Policy } from '../../config/config.js';
import { InputError } from '../../errors/errors.js';
import type { UsageEvent } from '../../events/input.js';
import { readTasks } from '../../gate/suites/read.js';
import { TaskError } from '../../gate/suites/task.js';
import { shuffled } from '../../model/random.js';
import { Screen } from '../../privacy/screen.js';
import { allEnded } from '../../processes/all-ended.js';
import { liveOf, type Release } from '../../release/release.js';
import { sandboxOf } from '../../sandbox/configured.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { whyUntrainable } from '../../scoring/trainable.js';
import type { Fleet } from '../../serving/fleet.js';
import { Attempts, isFeatureTask, type FeatureTask } from '../attempt.js';
import { checkApart, openSnapshots, type Snapshots } from '../task-set.js';
import { episodeOf } from './episode.js';
import { GROUP_PREFIX } from './groups.js';

/** Has a policy's live checkpoint attempt its training tasks, each once before any comes again. */
export class Rollouts {
  private left: FeatureTask[] = [];
  /** How many groups in a row gave nothing to train on. */
  private barren = 0;

  private constructor(
    private readonly policy: Policy,
    readonly tasks: FeatureTask[],
    private readonly snapshots: Snapshots,
    private readonly sandbox: Sandbox,
    private readonly screen: Screen,
  ) {}

  /** Throws an `InputError` for a task that is not valid, or that one of the gate's suites has too. */
  static async open(config: Config, policy: Policy): Promise<Rollouts> {
    const sandbox = sandboxOf(config);
    const rollouts = new Rollouts(policy, [], new Map(), sandbox, new Screen(config));
    for (const file of policy.tasks.files) {
      const tasks = await readTasks(file);
      const other = tasks.find((task) => !isFeatureTask(task));
      if (other) throw new InputError(`${file}: "${other.id}" is no task of \`onpolicy tasks\``);
      rollouts.tasks.push(...tasks.filter(isFeatureTask));
      for (const entry of await openSnapshots(file, tasks, 'train', sandbox)) {
        rollouts.snapshots.set(...entry);
      }
    }
    for (const { file } of Object.values(policy.gate.suites)) {
      checkApart(rollouts.tasks, await readTasks(file));
    }
    return rollouts;
  }

  /**
   * The events of one group, or why it has none to train on. A group is whole or nothing, so an
   * outage favours no kind of attempt. Throws on an outage, and while no task gives anything.
   */
  async next(
    release: Release,
    fleet: Pick<Fleet, 'prepare' | 'locate'>,
    signal: AbortSignal,
  ): Promise<UsageEvent[] | string> {
    const { policy } = this;
    if (this.left.length === 0) this.left = shuffled(this.tasks, Math.random);
    const task = this.left.pop()!;
    const snapshot = this.snapshots.get(task.feature.snapshot)!;
    await snapshot.verify(signal);
    const live = release.lineage.at(-1);
    const probe = live && (await fleet.prepare(live, signal));
    if (probe && probe.verdict !== 'pass') throw new Error(`no task is attempted: ${probe.reason}`);

    const checkpoint = liveOf(release);
    const group = {
      id: GROUP_PREFIX + randomUUID(),
      task,
      policy,
      checkpoint,
      attempts: new Attempts(task, snapshot, signal),
      place: fleet.locate(release, checkpoint),
    };
    let cause: string;
    try {
      const attempts = await allEnded(
        Array.from({ length: policy.tasks.attempts }, (_, at) => episodeOf(group, at + 1, signal)),
      );
      // A sandbox that broke on the way looks like attempts that failed.
      await this.sandbox.check(signal);
      const episodes = attempts.map((events) => this.screen.apply(events));
      const faults = episodes.map(faultOf);
      if (faults.includes(undefined)) {
        this.barren = 0;
        return episodes.flat();
      }
      cause = `its attempts cannot be trained on (${faults[0]!})`;
    } catch (error) {
      if (!(error instanceof TaskError)) throw error;
      cause = error.message;
    }
    const fault = `the task "${task.id}" is passed over: ${cause}`;
    if (++this.barren < this.tasks.length) return fault;
    throw new Error(`no task of ${policy.name} gives attempts, so its batches wait; ${fault}`);
  }
}

function faultOf(events: UsageEvent[]): string | undefined {
  return events.flatMap((event) =>
    event.type === 'inference' ? (whyUntrainable(event, null) ?? []) : [],
  )[0];
}
