import { setMaxListeners } from 'node:events';
import { describeError } from '../../errors/errors.js';
import type { Claim, Consumer } from '../log.js';
import type { Context } from './context.js';
import { isAnswer, isFenced } from './failures.js';
import { takeClaim } from './kafka-claim.js';
import { Membership, type Owner } from './membership.js';
import { groupName, topicName } from './names.js';

interface Tenure {
  ending: AbortController;
  /** Settles when its work has returned, and that of every earlier tenure of the partition. */
  over: Promise<void>;
  isFinished: boolean;
}

/** Keeps one run of `work` going on each partition that the group gives this process. */
export class Consumption implements Owner {
  private readonly tenures = new Map<number, Tenure>();
  private readonly ending = new AbortController();
  private readonly membership: Membership;
  private readonly groupId: string;
  private failure?: { error: unknown };

  constructor(
    private readonly context: Context,
    private readonly consumer: Consumer,
    partitions: () => number[],
    private readonly work: (claim: Claim) => Promise<void>,
  ) {
    const { cluster, settings } = context;
    this.groupId = groupName(settings, consumer);
    const topic = topicName(settings, consumer.topic);
    const group = { groupId: this.groupId, topic, partitions, sessionMs: settings.session_timeout };
    this.membership = new Membership(cluster, group, this);
  }

  /** Ends on `signal`, on a failure, or when the work on every owned partition has returned. */
  async run(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const stop = (): void => this.end();
    signal.addEventListener('abort', stop);
    await this.membership.run(this.ending.signal).catch((cause: unknown) => {
      const hint = isAnswer(cause, 'INVALID_SESSION_TIMEOUT')
        ? ' with this log.kafka.session_timeout'
        : '';
      this.fail(new Error(`cannot take part in group ${this.groupId}${hint}`, { cause }));
    });
    signal.removeEventListener('abort', stop);
    await Promise.all([...this.tenures.values()].map(({ over }) => over));
    if (this.failure) throw this.failure.error;
  }

  own(partitions: number[]): void {
    if (this.ending.signal.aborted) return;
    for (const partition of this.tenures.keys()) {
      if (!partitions.includes(partition)) this.lose(partition, 'the group moved it', 'info');
    }
    for (const partition of partitions) {
      const former = this.tenures.get(partition);
      if (former && !former.ending.signal.aborted) continue;
      const ending = new AbortController();
      setMaxListeners(0, ending.signal);
      const over = Promise.resolve(former?.over).then(() => this.serve(partition, tenure));
      const tenure: Tenure = { ending, over, isFinished: false };
      this.tenures.set(partition, tenure);
    }
    this.endIfFinished();
  }

  lapse(reason: string): void {
    for (const partition of this.tenures.keys()) this.lose(partition, reason, 'warn');
  }

  private async serve(partition: number, tenure: Tenure): Promise<void> {
    const { signal } = tenure.ending;
    // What goes wrong after a claim has ended is the result of its ending.
    const forfeit = (error: unknown): void => {
      if (signal.aborted) return;
      if (isFenced(error)) this.lose(partition, describeError(error), 'warn');
      else this.fail(error);
    };
    try {
      const confirm = (): Promise<void> => this.membership.confirm(signal);
      const { context, consumer } = this;
      const claim = await takeClaim(context, { consumer, partition, signal, confirm, forfeit });
      signal.throwIfAborted();
      context.logger.debug({ group: this.groupId, partition, ...claim.position }, 'claimed');
      await this.work(claim);
      tenure.isFinished = true;
      this.endIfFinished();
    } catch (error) {
      forfeit(error);
    }
  }

  /** If the group still gives this process the partition, the next heartbeat claims it again. */
  private lose(partition: number, reason: string, level: 'info' | 'warn'): void {
    const { ending } = this.tenures.get(partition)!;
    if (ending.signal.aborted) return;
    this.context.logger[level]({ group: this.groupId, partition }, `lost a partition: ${reason}`);
    ending.abort(new Error(`partition ${partition} of ${this.groupId} was lost: ${reason}`));
  }

  private endIfFinished(): void {
    const held = [...this.tenures.values()].filter(({ ending }) => !ending.signal.aborted);
    if (held.length > 0 && held.every(({ isFinished }) => isFinished)) this.end();
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.end();
  }

  private end(): void {
    this.ending.abort();
    for (const { ending } of this.tenures.values()) ending.abort();
  }
}
