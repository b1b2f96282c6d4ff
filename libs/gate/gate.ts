import type { Config, Policy } from '../config/config.js';
import type { CheckpointEvaluated, CheckpointPublished } from '../records/types.js';
import {
  liveCheckpointOf,
  liveOf,
  trialOf,
  type Checkpoint,
  type Release,
  type Trial,
} from '../release/release.js';
import { sandboxOf } from '../sandbox/configured.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Fleet } from '../serving/fleet.js';
import { nextCheck, SUITE, sumUp, type Check } from './checks.js';
import { judgeKl } from './kl.js';
import type { OffPolicy } from './off-policy/off-policy.js';
import { callFor } from './suites/ask.js';
import { SuiteRun } from './suites/run.js';
import { openSuite, runsCommands, type Suite } from './suites/suite.js';
import { evaluated, type Finding } from './verdict.js';

export interface Instruments {
  fleet: Pick<Fleet, 'prepare' | 'locate'> | null;
  offPolicy: Pick<OffPolicy, 'estimate'>;
}

/** One policy's offline checks. What a candidate has passed is on the log, and is not kept here. */
export class Gate {
  /** The suite under way, and what it compares. */
  private current?: { subjects: unknown[]; run: SuiteRun };

  private constructor(
    private readonly policy: Policy,
    private readonly suites: Map<Check, Suite>,
    private readonly sandbox: Sandbox,
    private readonly instruments: Instruments,
  ) {}

  /** Throws an `InputError` for a suite that is not valid, or whose commands have no sandbox. */
  static async open(config: Config, policy: Policy, instruments: Instruments): Promise<Gate> {
    const suites = new Map<Check, Suite>();
    for (const name of Object.keys(policy.gate.suites)) {
      suites.set(`${SUITE}${name}`, await openSuite(config, policy, name));
    }
    const sandbox = sandboxOf(config);
    if ([...suites.values()].some(runsCommands)) await sandbox.check(new AbortController().signal);
    return new Gate(policy, suites, sandbox, instruments);
  }

  /** The same checks, for the policy of one of this one's scopes. */
  forScope(policy: Policy): Gate {
    return new Gate(policy, this.suites, this.sandbox, this.instruments);
  }

  hasWork(release: Release): boolean {
    const trial = trialOf(release);
    return trial !== null && nextCheck(trial, this.policy) !== null;
  }

  /** Makes the first check that the candidate lacks, given `hasWork`. Throws on an outage. */
  async checkNext(release: Release, signal: AbortSignal): Promise<CheckpointEvaluated> {
    const trial = trialOf(release)!;
    const check = nextCheck(trial, this.policy)!;
    return evaluated(trial.candidate, check, await this.find(check, release, trial, signal));
  }

  private async find(
    check: Check,
    release: Release,
    trial: Trial,
    signal: AbortSignal,
  ): Promise<Finding> {
    const { policy, instruments } = this;
    // Only a trained candidate is given the checks that need one.
    const trained = trial.candidate as CheckpointPublished;
    switch (check) {
      case 'kl':
        return judgeKl(trained, policy.gate.max_kl);
      case 'probe':
        return this.fleet.prepare(trial.candidate, signal);
      case 'off_policy':
        // Nothing is sealed during an evaluation, so this is where the candidate's batch ended.
        return instruments.offPolicy.estimate(policy, trained, release.sealedUntil, signal);
      case 'gate':
        return sumUp(trial);
      default:
        return this.runSuite(this.suites.get(check)!, release, trial, signal);
    }
  }

  private async runSuite(
    suite: Suite,
    release: Release,
    trial: Trial,
    signal: AbortSignal,
  ): Promise<Finding> {
    // The server may have restarted since the probe, and forgotten both.
    await this.prepareIncumbent(liveCheckpointOf(release), signal);
    const probe = await this.fleet.prepare(trial.candidate, signal);
    if (probe.verdict !== 'pass') return { verdict: 'fail', reason: probe.reason };
    // A route that a proposed model lacks would look like an outage, and one that never ends.
    const stranded = suite.tasks.find((task) => probe.measurements?.[callFor(task).api] === 0);
    if (stranded) {
      const need = `"${stranded.id}" needs /v1/${callFor(stranded).api}`;
      return { verdict: 'fail', reason: `suite ${suite.name}: ${need}, and ${probe.reason} only` };
    }

    const subjects = [suite, trial.candidate, liveCheckpointOf(release)];
    if (!this.current?.subjects.every((subject, at) => subject === subjects[at])) {
      this.current = { subjects, run: new SuiteRun(suite, this.sandbox) };
    }
    const candidate = this.fleet.locate(release, trial.candidate.checkpoint);
    const incumbent = this.fleet.locate(release, liveOf(release));
    return this.current.run.finish({ candidate, incumbent }, signal);
  }

  private async prepareIncumbent(live: Checkpoint | undefined, signal: AbortSignal): Promise<void> {
    const probe = live && (await this.fleet.prepare(live, signal));
    if (probe && probe.verdict !== 'pass') {
      throw new Error(`there is no incumbent to compare with: ${probe.reason}`);
    }
  }

  private get fleet(): NonNullable<Instruments['fleet']> {
    const { fleet } = this.instruments;
    if (!fleet) throw new Error('the evaluator has no model server to ask: set model.url');
    return fleet;
  }
}
