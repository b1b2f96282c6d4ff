import {
  HttpException,
  HttpStatus,
  NotFoundException,
  ServiceUnavailableException,
} from '@nestjs/common';
import type { Logger } from 'pino';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { readAdapter, type Adapter } from '../../libs/model/adapter.js';
import type { Compute, Program } from '../../libs/model/graph/compute.js';
import type { Model } from '../../libs/model/model.js';
import type { ChoicesRequest, ChoiceStep } from '../../libs/model/sampling/choices.js';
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
 * wait for its replacement. Adapters are kept here too, so a restart needs none of their folders.
 */
export class ModelProcess {
  private readonly loaded = new Map<string, { path: string; adapter: Adapter }>();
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
    private readonly logger: Logger,
  ) {}

  get adapters(): { name: string; path: string }[] {
    return [...this.loaded].map(([name, { path }]) => ({ name, path }));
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
    try {
      const worker = await this.available();
      const adapter = name === this.model.name ? null : name;
      if (adapter !== null && !this.loaded.has(adapter)) {
        throw new NotFoundException(`the model "${name}" does not exist; see GET /v1/models`);
      }
      signal.throwIfAborted();
      yield* this.draw(worker, adapter, request, signal);
    } finally {
      this.pending -= request.choices;
    }
  }

  async loadAdapter(name: string, path: string): Promise<void> {
    const adapter = await readAdapter(path, this.model.config);
    const worker = await this.available();
    if (name === this.model.name || this.loaded.has(name)) {
      throw new InputError(`"${name}" has already been loaded; unload it or use another name`);
    }
    this.loaded.set(name, { path, adapter });
    try {
      await this.answer(worker, worker.call('load', { name, adapter }));
    } catch (error) {
      this.loaded.delete(name);
      throw error;
    }
    this.logger.info({ adapter: name, path }, 'adapter loaded');
  }

  async unloadAdapter(name: string): Promise<void> {
    const worker = await this.available();
    if (!this.loaded.delete(name)) throw new NotFoundException(`no adapter "${name}" is loaded`);
    await this.answer(worker, worker.call('unload', name));
    this.logger.info({ adapter: name }, 'adapter unloaded');
  }

  private async *draw(
    worker: SamplingWorker,
    adapter: string | null,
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
      for (const [name, { adapter }] of this.loaded) await worker.call('load', { name, adapter });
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
