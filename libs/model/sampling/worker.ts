import { serve } from '../../processes/worker.js';
import type { Adapter } from '../adapter.js';
import type { Compute, Program } from '../graph/compute.js';
import { constant } from '../graph/nodes.js';
import { compile } from '../graph/runtime.js';
import { Choices, type ChoicesRequest, type ChoiceStep } from './choices.js';
import { Engine } from './engine.js';

let engine: Engine;
const adapters = new Map<number, Adapter>();
const inFlight = new Map<number, Choices>();

const methods = {
  /** Must finish before the first `begin`. Gives the device in use. */
  async open(call: { modelDir: string; compute: Compute }): Promise<Program['device']> {
    engine = await Engine.load(call.modelDir, call.compute);
    return engine.device;
  },

  /** The device that `open` would use. */
  async probe(compute: Compute): Promise<Program['device']> {
    const program = await compile({ zero: constant(0) }, {}, compute);
    await program.release();
    return program.device;
  },

  load({ key, adapter }: { key: number; adapter: Adapter }): void {
    adapters.set(key, adapter);
  },

  /** Completions that have begun keep the adapter until they end. */
  unload(key: number): void {
    adapters.delete(key);
  },

  /** Gives the prompt's tokens. A null adapter is the base model. */
  begin(call: { id: number; adapter: number | null; request: ChoicesRequest }): readonly number[] {
    const adapter = call.adapter === null ? undefined : adapters.get(call.adapter);
    if (call.adapter !== null && !adapter) throw new Error(`adapter ${call.adapter} is not loaded`);
    const choices = new Choices(engine, call.request, adapter);
    inFlight.set(call.id, choices);
    return choices.promptTokens;
  },

  take(id: number): Promise<ChoiceStep[]> {
    const choices = inFlight.get(id);
    if (!choices) throw new Error('the request was cancelled');
    return choices.take();
  },

  /** Must follow every `begin`. What is still being drawn is dropped. */
  end(id: number): void {
    inFlight.get(id)?.cancel();
    inFlight.delete(id);
  },
};

export type SamplingMethods = typeof methods;

serve(methods);
