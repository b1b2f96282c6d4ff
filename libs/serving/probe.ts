import { InputError } from '../errors/errors.js';
import { distance, type Reading } from './logprobs.js';

/** Rounding in bfloat16 can move logprobs by less than this, and do so alike in every repeat. */
const ROUNDING = 0.1;
const NOISE_FACTOR = 2.5;

/** What one replica showed of an adapter, as distances from its base model. */
export interface Probed {
  effect: number;
  /** Of the base model from itself. */
  noise: number;
  /** Only if the adapter's own effect could have been noise. */
  witness?: number;
}

export interface Readings {
  base: Reading;
  baseAgain: Reading;
  adapter: Reading;
  /** Of a strong adapter in the same layout, and whether the real one changes anything. */
  witness(): Promise<{ reading: Reading; changesModel: boolean }>;
}

/** An effect above this is no noise. */
function thresholdOf({ noise }: Pick<Probed, 'noise'>): number {
  return Math.max(ROUNDING, NOISE_FACTOR * noise);
}

/**
 * Throws an `InputError` if the server ignores the adapter. A small step looks just as an ignored
 * one does, so then the witness decides: a server that skips these tensors skips the witness's too.
 */
export async function probe(name: string, readings: Readings): Promise<Probed> {
  const { base, baseAgain, adapter } = readings;
  const noise = distance(base, baseAgain);
  const effect = Math.min(distance(base, adapter), distance(baseAgain, adapter));
  if (effect > thresholdOf({ noise })) return { effect, noise };

  const { reading, changesModel } = await readings.witness();
  const witness = distance(base, reading);
  if (witness <= thresholdOf({ noise })) {
    throw new InputError(
      `it accepts ${name} and ignores it: the adapter moves logprobs by ${nats(effect)}, and a ` +
        `strong one with the same tensor names by ${nats(witness)}, with noise of ${nats(noise)}. ` +
        'Check that the server applies LoRA to these modules of this model',
    );
  }
  if (effect === 0 && changesModel) {
    throw new InputError(
      `it accepts ${name} and ignores it: its logprobs are the base model's to the last digit`,
    );
  }
  return { effect, noise, witness };
}

/** The position of a replica that shows nothing of an adapter which another shows plainly, or -1. */
export function findDeaf(replicas: Probed[]): number {
  const strongest = Math.max(...replicas.map(({ effect }) => effect));
  const threshold = Math.max(...replicas.map(thresholdOf));
  return replicas.findIndex(
    ({ effect, witness }) => witness !== undefined && strongest - effect > threshold,
  );
}

export function nats(value: number): string {
  return `${Number(value.toPrecision(2))} nats`;
}
