import { randomUUID } from 'node:crypto';
import type { Artifacts } from '../artifacts/artifacts.js';
import { describeError, InputError } from '../errors/errors.js';
import type { CheckpointPublished } from '../records/types.js';
import { BASE } from '../release/release.js';
import { adapterName } from './adapter-name.js';
import { isInternal } from './endpoint.js';
import { readLogprobs, type Reading } from './logprobs.js';
import type { ModelServer } from './model-server.js';
import { probe, type Probed, type Readings } from './probe.js';
import { writeWitness } from './witness.js';

/** An adapter that could not serve is not tried again sooner. */
const RETRY_MS = 30_000;
const TRIES = 3;

/** A probe that is killed leaves its witness loaded. */
const WITNESS = /^witness\.[0-9a-f-]{36}$/;

/** One server's adapters. Any number of processes may tend the same server. */
export class Replica {
  private readonly arriving = new Map<string, Promise<Probed>>();
  private readonly probed = new Map<string, Probed>();
  private readonly refused = new Map<string, { error: InputError; at: number }>();
  private readonly wantedAt = new Map<string, number>();

  constructor(
    readonly server: ModelServer,
    private readonly artifacts: Artifacts,
  ) {}

  /**
   * Resolves once the adapter is loaded, and has been probed since. Throws an `InputError` if it
   * cannot serve here, and any other error on an outage.
   */
  hold(published: CheckpointPublished): Promise<Probed> {
    const name = adapterName(published);
    this.wantedAt.set(name, performance.now());
    const work =
      this.arriving.get(name) ??
      this.bring(name, published).finally(() => this.arriving.delete(name));
    this.arriving.set(name, work);
    return work;
  }

  /** Whether it is among `loaded` and has been probed, which then counts as a `hold`. */
  holds(published: CheckpointPublished, loaded: ReadonlySet<string>): boolean {
    const name = adapterName(published);
    const isHeld = loaded.has(name) && this.probed.has(name);
    if (isHeld) this.wantedAt.set(name, performance.now());
    return isHeld;
  }

  /**
   * Unloads each witness, and each adapter that `isSpare` names, once unheld for `graceMs`. Gives
   * what was loaded before.
   */
  async shed(isSpare: (name: string) => boolean, graceMs: number): Promise<Set<string>> {
    const loaded = new Set(await this.server.loadedNames());
    // Another controller may bring one back for a rollback, and it must not look long spare then.
    for (const name of this.wantedAt.keys()) if (!loaded.has(name)) this.wantedAt.delete(name);
    for (const name of [...loaded].filter((each) => isSpare(each) || WITNESS.test(each))) {
      const since = this.wantedAt.get(name) ?? performance.now();
      this.wantedAt.set(name, since);
      if (performance.now() - since < graceMs) continue;
      await this.server.unload(name);
      for (const memory of [this.probed, this.refused, this.wantedAt]) memory.delete(name);
    }
    return loaded;
  }

  private async bring(name: string, published: CheckpointPublished): Promise<Probed> {
    const isLoaded = (await this.server.loadedNames()).includes(name);
    const known = this.probed.get(name);
    if (isLoaded && known) return known;
    this.probed.delete(name);
    const refusal = this.refused.get(name);
    if (refusal && performance.now() - refusal.at < RETRY_MS) throw refusal.error;
    try {
      const probed = await this.loadAndProbe(name, published, isLoaded);
      this.probed.set(name, probed);
      return probed;
    } catch (error) {
      if (error instanceof InputError) this.refused.set(name, { error, at: performance.now() });
      throw error;
    }
  }

  private async loadAndProbe(
    name: string,
    published: CheckpointPublished,
    isLoaded: boolean,
  ): Promise<Probed> {
    const { server } = this;
    await server.adapterRoutes();
    // First, so that a server which came back with another model is given no adapter.
    const base = await this.read(BASE, published);
    // Outside the `try`: files that are lost are no reason to unload an adapter that serves.
    const folder = await this.artifacts.get(published);
    if (!isLoaded) await this.blaming(published, () => server.load(name, folder));
    try {
      const [adapter, baseAgain] = await Promise.all([
        this.blaming(published, () => this.read(name, published)),
        this.read(BASE, published),
      ]);
      const witness = (): ReturnType<Readings['witness']> => this.readWitness(published, folder);
      return await probe(name, { base, baseAgain, adapter, witness });
    } catch (error) {
      // Left there, it would pass the base model's answers off as the checkpoint's.
      if (error instanceof InputError) await server.unload(name);
      throw error;
    }
  }

  private readWitness(
    published: CheckpointPublished,
    original: string,
  ): ReturnType<Readings['witness']> {
    return this.artifacts.withDraft(async (folder) => {
      const changesModel = await writeWitness(original, folder);
      const name = `witness.${randomUUID()}`;
      await this.blaming(published, () => this.server.load(name, folder));
      try {
        const reading = await this.blaming(published, () => this.read(name, published));
        return { reading, changesModel };
      } finally {
        await this.server.unload(name);
      }
    });
  }

  /**
   * vLLM gives a 500 for an adapter that it will never take, such as one past its largest rank. So a
   * 500 that recurs while the base model answers is thrown as an `InputError`, and not waited out.
   */
  private async blaming<T>(published: CheckpointPublished, step: () => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await step();
      } catch (error) {
        if (!isInternal(error)) throw error;
        await this.read(BASE, published);
        if (tries === TRIES) throw new InputError(describeError(error));
      }
    }
  }

  private read(adapter: string, { policy }: CheckpointPublished): Promise<Reading> {
    return readLogprobs(this.server, this.server.nameOf(adapter, policy));
  }
}
