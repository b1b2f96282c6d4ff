import {
  HttpException,
  HttpStatus,
  NotFoundException,
  ServiceUnavailableException,
} from '@nestjs/common';
import type { Logger } from 'pino';
import { describeError } from '../../libs/errors/errors.js';
import { readAdapter, type Adapter } from '../../libs/model/adapter.js';
import type { Compute, Program } from '../../libs/model/graph/compute.js';
import type { Model } from '../../libs/model/model.js';
import type { ChoicesRequest, ChoiceStep } from '../../libs/model/sampling/choices.js';
import {
  alreadyLoaded,
  MissingAdapter,
  Shelf,
  type Loan,
} from '../../libs/model/sampling/shelf.js';
import type { SamplingMethods } from '../../libs/model/sampling/worker.js';
import { Worker } from '../../libs/processes/worker.js';

/** Choices running or waiting. One more is refused. */
export const MAX_PENDING = 512;

export interface Progress {
  readonly promptTokens: readonly number[];
  readonly steps: readonly ChoiceStep[];
}

type SamplingWorker = Worker<SamplingMethods>;

/**
 * The child process that holds the model. When it dies, the calls in flight fail, and later ones
 * wait for its replacement. The adapters that it holds are kept here too, so a restart needs
 * none of their folders.
 */
export class ModelProcess {
  private readonly shelf: Shelf;
  /** The keys of the adapters that each process has been sent. */
  private readonly sent = new WeakMap<SamplingWorker, Set<number>>();
  /** The newest process, which may still be opening the model. */
  private worker?: SamplingWorker;
  private ready?: Promise<SamplingWorker>;
  private device?: Program['device'];
  private isStopped = false;
  private pending = 0;
  private nextId = 0;

  constructor(
    readonly model: Model,
    private readonly compute: Compute,
    maxAdapters: number,
    private readonly logger: Logger,
  ) {
    const read = (path: string): Promise<Adapter> => readAdapter(path, model.config);
    this.shelf = new Shelf(maxAdapters, read, (key) => this.takeBack(key));
  }

  get adapters(): { name: string; path: string }[] {
    return this.shelf.list();
  }

  /** What the newest process runs on, with `auto` resolved. */
  get runsOn(): { engine: Compute['engine']; device?: Program['device'] } {
    return { engine: this.compute.engine, device: this.device };
  }

  /** Resolves once a process is ready. After a failed start, the next call tries again. */
  start(): Promise<SamplingWorker> {
    this.ready ??= this.spawn().catch((error: unknown) => {
      this.ready = undefined;
      throw error;
    });
    return this.ready;
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.worker?.stop();
  }

  /** Throws a 503 unless a process is ready or can be made so. */
  async available(): Promise<SamplingWorker> {
    try {
      return await this.start();
    } catch (error) {
      throw unavailable(error);
    }
  }

  /** Yields once in all, unless the request is streamed. Leaving early cancels the rest. */
  async *complete(
    name: string,
    request: ChoicesRequest,
    signal: AbortSignal,
  ): AsyncGenerator<Progress> {
    if (this.pending + request.choices > MAX_PENDING) {
      const message = `the sampler has ${this.pending} of at most ${MAX_PENDING} answers to draw; try again shortly`;
      throw new HttpException(message, HttpStatus.TOO_MANY_REQUESTS);
    }
    this.pending += request.choices;
    let loan: Loan | undefined;
    try {
      if (name !== this.model.name) loan = await this.shelf.lend(name);
      const worker = await this.available();
      signal.throwIfAborted();
      if (loan) this.hand(loan, worker);
      yield* this.draw(worker, loan?.key ?? null, request, signal);
    } catch (error) {
      if (!(error instanceof MissingAdapter)) throw error;
      throw new NotFoundException(`${error.message}; see GET /v1/models`);
    } finally {
      loan?.giveBack();
      this.pending -= request.choices;
    }
  }

  async loadAdapter(name: string, path: string): Promise<void> {
    if (name === this.model.name) throw alreadyLoaded(name);
    await this.shelf.add(name, path);
    this.logger.info({ adapter: name, path }, 'adapter loaded');
  }

  unloadAdapter(name: string): void {
    if (!this.shelf.remove(name)) throw new NotFoundException(`no adapter "${name}" is loaded`);
    this.logger.info({ adapter: name }, 'adapter unloaded');
  }

  /** A process takes its calls in order, and one that fails these has ended. */
  private hand({ key, adapter }: Loan, worker: SamplingWorker): void {
    const keys = this.sent.get(worker) ?? new Set();
    if (!keys.has(key)) worker.call('load', { key, adapter }).catch(() => undefined);
    this.sent.set(worker, keys.add(key));
  }

  private takeBack(key: number): void {
    const { worker } = this;
    if (worker && this.sent.get(worker)?.delete(key))
      worker.call('unload', key).catch(() => undefined);
  }

  private async *draw(
    worker: SamplingWorker,
    adapter: number | null,
    request: ChoicesRequest,
    signal: AbortSignal,
  ): AsyncGenerator<Progress> {
    const id = this.nextId++;
    // A process that cannot be told has ended, and the request with it.
    const end = (): void => void worker.call('end', id).catch(() => undefined);
    signal.addEventListener('abort', end);
    try {
      const promptTokens = await this.answer(
        worker,
        worker.call('begin', { id, adapter, request }),
      );
      for (let open = request.choices; open > 0;) {
        const steps = await this.answer(worker, worker.call('take', id));
        open -= steps.filter(({ ending }) => ending).length;
        yield { promptTokens, steps };
      }
    } finally {
      end();
    }
  }

  /** Tells a call that lost its process, which is worth retrying, from one that failed. */
  private async answer<T>(worker: SamplingWorker, call: Promise<T>): Promise<T> {
    try {
      return await call;
    } catch (error) {
      throw worker === this.worker ? error : unavailable(error);
    }
  }

  private async spawn(): Promise<SamplingWorker> {
    if (this.isStopped) throw new Error('the sampler is stopping');
    const worker: SamplingWorker = new Worker('model', 'libs/model/sampling/worker.js');
    this.worker = worker;
    try {
      this.device = await worker.call('open', { modelDir: this.model.dir, compute: this.compute });
    } catch (error) {
      await worker.stop();
      throw error;
    }
    void worker.exited.then((cause) => this.replace(cause));
    this.logger.info(
      { model: this.model.name, ...this.runsOn, model_pid: worker.pid },
      'model process ready',
    );
    return worker;
  }

  private replace(cause: string): void {
    this.worker = undefined;
    this.ready = undefined;
    if (this.isStopped) return;
    this.logger.warn({ cause }, 'restarting the model process');
    this.start().catch((error: unknown) => {
      if (this.isStopped) return;
      this.logger.error({ cause: describeError(error) }, 'the model process did not restart');
    });
  }
}

function unavailable(cause: unknown): HttpException {
  return new ServiceUnavailableException(`the model is unavailable: ${describeError(cause)}`);
}
