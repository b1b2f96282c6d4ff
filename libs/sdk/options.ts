import { InputError } from '../errors/errors.js';
import { hintFor } from '../errors/spelling.js';
import { EDIT_DEFAULTS, type EditOptions } from './edit-tracker.js';
import { EMITTER_DEFAULTS, type EmitterOptions } from './emitter.js';
import type { OnpolicyError } from './errors.js';
import { GATEWAY_DEFAULTS, type GatewayOptions } from './gateway.js';

type Optional<T> = { [K in keyof T]?: T[K] | undefined };

export interface OnpolicyOptions extends Optional<GatewayOptions>, Optional<EmitterOptions> {
  /** Told of all that goes wrong in the background. Default: a line on stderr. */
  onError?: ((error: OnpolicyError) => unknown) | undefined;
  edits?: Optional<EditOptions> | undefined;
}

/** Node runs a timer of any longer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A mistake here is thrown, since it shows on the first run, and would otherwise lose events. */
export function complete(
  options: OnpolicyOptions,
): GatewayOptions & EmitterOptions & { edits: EditOptions } {
  const defaults = { ...GATEWAY_DEFAULTS, ...EMITTER_DEFAULTS, onError: undefined, edits: {} };
  const edits = withDefaults(EDIT_DEFAULTS, options.edits ?? {}, 'edits.');
  const delaysMs = edits.delaysMs.toSorted((a, b) => a - b);
  for (const delay of delaysMs) checkNumber('edits.delaysMs', delay);
  return { ...withDefaults(defaults, options, ''), edits: { ...edits, delaysMs } };
}

function withDefaults<T extends object>(defaults: T, given: object, prefix: string): T {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (!Object.hasOwn(defaults, name)) {
      const hint = hintFor(name, Object.keys(defaults));
      throw new InputError(`${prefix}${name}: unknown option; ${hint}`);
    }
    const kind = typeof defaults[name as keyof T];
    if (kind === 'number') checkNumber(prefix + name, value);
    if (kind === 'boolean' && typeof value !== kind) {
      throw new InputError(`${prefix}${name}: must be true or false, got ${String(value)}`);
    }
  }
  return { ...defaults, ...Object.fromEntries(entries) };
}

function checkNumber(name: string, value: unknown): void {
  const [least, most] = name.endsWith('Ms') ? [0, LONGEST_TIMER_MS] : [1, Infinity];
  if (typeof value === 'number' && value >= least && value <= most) return;
  throw new InputError(`${name}: must be a number from ${least} to ${most}, got ${String(value)}`);
}
