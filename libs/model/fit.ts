import { existsSync } from 'node:fs';
import { totalmem } from 'node:os';
import type { Config } from '../config/config.js';
import { InputError } from '../errors/errors.js';
import { gigabytes } from '../text/numbers.js';
import { weightShapes, type ModelConfig } from './config.js';
import type { Compute } from './graph/compute.js';
import { findFolder, nameOf } from './layout.js';
import { readConfig, WAY_FORWARD } from './model.js';
import { sizeOf } from './tensor.js';

/** How a process holds a model in memory. */
export interface Holding {
  /** One for the built-in sampler, and one for the built-in trainer. With none, any model will do. */
  readonly copies: number;
  readonly device: Compute['device'];
}

/** How many of the built-in sampler and trainer run the model, among these services. */
export function copiesOf({ model, policies }: Config, services: readonly string[]): number {
  const isLone = services.every((name) => name === 'sampler');
  const serves = services.includes('sampler') && (!model.url || isLone);
  const trains =
    services.includes('trainer') &&
    [...policies.values()].some(({ mode, trainer }) => mode !== 'observe' && trainer === 'builtin');
  return Number(serves) + Number(trains);
}

/** Refuses, from its configuration alone, a model that the built-in engine could not run here. */
export async function checkFit(folder: string, holding: Holding): Promise<void> {
  const dir = await findFolder(folder);
  if (holding.copies === 0) return;
  const fault = whyTooBig(await readConfig(dir), holding);
  if (fault) throw new InputError(`${nameOf(dir)} is too big: ${fault}. ${WAY_FORWARD}`);
}

/** In bytes, within a container's limit. */
export function machineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** The weights alone are counted, so a model that is refused could never have run. */
export function whyTooBig(
  config: ModelConfig,
  { copies, device }: Holding,
  memory = machineMemory(),
): string | null {
  const shapes = Object.values(weightShapes(config));
  const bytes = Float32Array.BYTES_PER_ELEMENT * shapes.reduce((sum, s) => sum + sizeOf(s), 0);
  // On their way to a GPU, the weights pass through the host's memory. Its own is not known here.
  const mayUseGpu = device === 'cuda' || (device === 'auto' && existsSync('/dev/nvidiactl'));
  const held = mayUseGpu ? 1 : copies;
  if (held * bytes <= memory) return null;
  const twice = held > 1 ? ', once for the sampler and once for the trainer' : '';
  return (
    `its weights take ${gigabytes(bytes)} as 32-bit floats${twice}, ` +
    `and there are ${gigabytes(memory)} of memory here`
  );
}
