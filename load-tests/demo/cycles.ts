// Keeps simulated users at work for as long as a policy's release needs them.
import type { Client, Status } from '../../libs/client/client.js';
import type { EventInput } from '../../libs/events/input.js';
import type { PolicyDetails } from '../../libs/operating/details.js';
import { pause } from '../../libs/processes/pause.js';
import { BASE, namesOf } from '../../libs/release/release.js';

export interface Plan {
  readonly policy: string;
  readonly cycles: number;
  /** The policy's `batch.min_episodes`. */
  readonly episodes: number;
  readonly seed: number;
  /** The most requests that a canary gets. */
  readonly patience?: number;
}

/** Where a scenario runs. It reaches the pipeline through the public HTTP API alone. */
export interface Stage {
  readonly client: Client;
  readonly onProgress: (activity: string) => void;
  readonly signal: AbortSignal;
}

/** Makes some requests at once, reports and closes their episodes, and says how many they were. */
export type Wave = () => Promise<number>;

/** A checkpoint that has had its turn. */
export interface Served {
  checkpoint: string;
  /** False for a candidate that never became live. */
  promoted: boolean;
  /** From its parent's promotion, or the first request, to its own. */
  cycle_ms: number | null;
}

/** A count, where a canary's own limit is a time, so that a slow machine gives it as much evidence. */
const PATIENCE = 6144;

/** Some episodes cannot be trained on, but this many batches' worth must give one. */
const BATCHES_WORTH = 6;

export class Cycles {
  private hasPaused = false;

  constructor(
    private readonly plan: Plan,
    private readonly stage: Stage,
  ) {}

  /**
   * Goes on until the last candidate has its verdict, or the pipeline stops by itself. Then the
   * release is paused, and `finale` runs. A checkpoint is yielded once it has been replaced or the run
   * is over, with its refused candidates after it, and all their episodes then show in SQL.
   */
  async *run(wave: Wave, finale: () => Promise<void>): AsyncGenerator<Served> {
    const { client, signal } = this.stage;
    let began = performance.now();
    let turn: Served[] = [{ checkpoint: BASE, promoted: true, cycle_ms: null }];
    for (let cycle = 1; cycle <= this.plan.cycles; cycle++) {
      const status = await this.awaitVerdict(cycle, wave);
      const candidate = namesOf(this.plan.policy, cycle).checkpoint;
      const isLast = cycle === this.plan.cycles && !isHeld(status);
      if (isLast) {
        await this.operate('pause', 'the demo measures its last checkpoint');
        this.hasPaused = true;
      }

      if (status.live === candidate) {
        const now = performance.now();
        await client.settle(undefined, signal);
        yield* turn;
        turn = [{ checkpoint: candidate, promoted: true, cycle_ms: now - began }];
        began = now;
      } else {
        turn.push({ checkpoint: candidate, promoted: false, cycle_ms: null });
      }

      if (isLast) await finale();
      if (isHeld(status)) break;
    }
    await client.settle(undefined, signal);
    yield* turn;
  }

  /** Ends the pause that `run` began, after which the finale's episodes are trained on too. */
  async resume(): Promise<void> {
    // To resume would also lift a halt.
    if (!this.hasPaused || (await this.status()).halted) return;
    await this.operate('resume', 'the demo is over');
  }

  async send(events: EventInput[]): Promise<void> {
    const { rejected } = await this.stage.client.send(events);
    if (rejected[0]) throw new Error(`the gateway refused an event: ${rejected[0].error}`);
  }

  /** Sends waves until they add up to `requests`. */
  async repeat(wave: Wave, requests: number, activity: string): Promise<void> {
    for (let sent = 0; sent < requests; sent += await wave()) {
      this.stage.signal.throwIfAborted();
      this.stage.onProgress(`${activity}, ${sent}/${requests} requests`);
    }
  }

  /** The users rest while the trainer and the gate work, which leaves those the processor. */
  private async awaitVerdict(cycle: number, wave: Wave): Promise<PolicyDetails> {
    const { onProgress, signal } = this.stage;
    const sent = { collecting: 0, canary: 0 };
    const { episodes, patience = PATIENCE } = this.plan;
    const most = { collecting: Math.max(PATIENCE, BATCHES_WORTH * episodes), canary: patience };
    for (;;) {
      signal.throwIfAborted();
      const status = await this.status();
      const { batches, phase } = status;
      const verdicts = phase === 'collecting' ? batches : batches - 1;
      if (verdicts >= cycle || isHeld(status)) return status;

      const activity = `cycle ${cycle}/${this.plan.cycles}: ${phase}`;
      if (phase === 'collecting' || phase === 'canary') {
        onProgress(`${activity}, ${sent[phase]} requests`);
        if (sent[phase] < most[phase]) sent[phase] += await wave();
        else await this.giveUp(status, sent[phase]);
      } else {
        onProgress(activity);
        await pause(50, signal);
      }
    }
  }

  private async giveUp(status: PolicyDetails, requests: number): Promise<void> {
    if (await this.movesOn(status)) return;
    if (status.phase === 'collecting') {
      throw new Error(`no batch came of ${requests} requests: see onpolicy status`);
    }
    const { canary } = await this.stage.client.report(this.plan.policy);
    if (!canary) return;
    const reason = `undecided after ${requests} requests: ${canary.standing}`;
    await this.operate('rollback', reason, canary.checkpoint);
    await this.movesOn(status);
  }

  /** Gives the pipeline time to act on all that it has been sent. */
  private async movesOn({ phase, batches }: PolicyDetails): Promise<boolean> {
    const { client, signal } = this.stage;
    await client.settle(undefined, signal);
    for (let look = 0; look < 100; look++) {
      const now = await this.status();
      if (now.phase !== phase || now.batches !== batches || isHeld(now)) return true;
      await pause(100, signal);
    }
    return false;
  }

  private status(): Promise<PolicyDetails> {
    return this.stage.client.policy(this.plan.policy);
  }

  private async operate(
    action: 'pause' | 'resume' | 'rollback',
    reason: string,
    checkpoint?: string,
  ): Promise<void> {
    await this.stage.client.operate(this.plan.policy, { action, reason, checkpoint });
  }
}

export async function policyStatus(
  client: Client,
  policy: string,
): Promise<Status['policies'][number]> {
  return (await client.status()).policies.find(({ name }) => name === policy)!;
}

function isHeld({ halted, phase }: PolicyDetails): boolean {
  return halted !== null || phase === 'awaiting_approval';
}
