import {
  HttpException,
  Inject,
  Injectable,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
} from '@nestjs/common';
import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { describeError, InputError } from '../../libs/errors/errors.js';
import type { EventInput } from '../../libs/events/input.js';
import { tombstonesOf } from '../../libs/forgetting/tombstones.js';
import type { Log } from '../../libs/log/log.js';
import { toMessage } from '../../libs/log/topics.js';
import { Headroom } from '../../libs/memory/headroom.js';
import { Screen } from '../../libs/privacy/screen.js';
import { withDeadline } from '../../libs/processes/deadline.js';
import { pause } from '../../libs/processes/pause.js';
import type { Recording } from '../../libs/proxy/exchange.js';
import { Recorder } from '../../libs/proxy/recorder.js';
import type { PackedEvent } from '../../libs/records/packed-tokens.js';
import { Releases } from '../../libs/release/releases.js';
import { markForeign } from '../../libs/serving/proposal.js';
import { requireRoom } from '../runtime/data-folder.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { CONFIG, LOG, LOGGER } from '../runtime/tokens.js';

/** How much may wait for the log before callers are told to come back. */
const MAX_PENDING_BYTES = 128 * 1024 * 1024;

/** A commit wakes every stage, which costs the event loop more than relaying a call does. */
const LINGER_MS = 20;

const REPAY_MS = 1000;
const DRAIN_MS = 5000;

/** The gateway's one way onto the usage topic. */
@Injectable()
export class IntakeService implements OnApplicationBootstrap, OnApplicationShutdown {
  readonly screen: Screen;
  private readonly recorder: Recorder;
  private pendingBytes = 0;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly metrics: Metrics,
    private readonly jobs: Jobs,
    private readonly releases: Releases,
    private readonly headroom: Headroom,
  ) {
    this.screen = new Screen(config);
    this.recorder = new Recorder({
      screen: this.screen,
      append: (events) => this.write(events),
      isTooLarge: (error) => error instanceof HttpException && error.getStatus() === 413,
      logger,
      // Among several gateways, a `close` sent to another one could pass a call that waits here.
      lingerMs: config.log.kafka ? 0 : LINGER_MS,
    });
  }

  /** The proxy's inferences that the log did not take. */
  get unrecorded(): number {
    return this.recorder.unrecorded;
  }

  onApplicationBootstrap(): void {
    this.jobs.repeat('lost calls', async (signal) => {
      await pause(REPAY_MS, signal);
      if (!signal.aborted) await this.recorder.repay();
    });
  }

  /** It comes after the proxy has stopped, so the calls that the stop cut off are recorded. */
  async onApplicationShutdown(): Promise<void> {
    await withDeadline(this.recorder.drain(), DRAIN_MS, 'the log').catch((error: unknown) => {
      this.logger.error(`the last calls were not recorded: ${describeError(error)}`);
    });
  }

  /** Resolves once the events are durable. */
  append(events: PackedEvent[]): Promise<void> {
    return this.recorder.append(events);
  }

  /** For an answer that the user gets regardless: the log's failure is counted, and never thrown. */
  record(recordings: Recording[], signals?: EventInput[]): void {
    this.recorder.record(recordings, signals);
  }

  /** Waits for the calls that have been answered, unless the log keeps them waiting long. */
  async flush(): Promise<void> {
    await withDeadline(this.recorder.flush(), DRAIN_MS, 'the log').catch(() => undefined);
  }

  private async write(given: PackedEvent[]): Promise<void> {
    const tombstones = tombstonesOf(this.log);
    const events = given.filter((event) => !tombstones.hasConversation(event.conversation_id));
    const forgotten = given.length - events.length;
    if (forgotten > 0) this.metrics.events.inc({ outcome: 'forgotten' }, forgotten);
    if (this.pendingBytes > MAX_PENDING_BYTES) throw new HttpException('the log is behind', 429);
    const shortage = this.headroom.shortage();
    if (shortage) throw new HttpException(shortage, 429);
    const messages = events.map((event) => toMessage(markForeign(event, this.releases.batches)));
    const bytes = messages.reduce((total, { value }) => total + value.length, 0);
    this.pendingBytes += bytes;
    try {
      requireRoom(this.config);
      await this.log.append(messages);
      this.metrics.events.inc({ outcome: 'accepted' }, events.length);
    } catch (error) {
      this.metrics.events.inc({ outcome: 'failed' }, events.length);
      throw new HttpException(
        `the log did not take the events: ${describeError(error)}`,
        error instanceof InputError ? 413 : 503,
      );
    } finally {
      this.pendingBytes -= bytes;
    }
  }
}
