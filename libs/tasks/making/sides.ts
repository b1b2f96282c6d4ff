import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { describeError, errorCode, InputError } from '../../errors/errors.js';
import { draw } from '../../release/assignment.js';
import { SIDES, type Feature, type Side } from '../feature.js';

type Identity = Pick<Feature, 'name' | 'fingerprint'>;

const keysOf = ({ name, fingerprint }: Identity): string[] =>
  fingerprint === undefined ? [`name:${name}`] : [`name:${name}`, `code:${fingerprint}`];

/**
 * Which functions are the gate's. A name alone decides, so a function keeps its side when it is
 * edited or moved. What was decided is remembered, so it also does when it is renamed, or the
 * share is changed.
 */
export class Sides {
  private constructor(
    private readonly known: Record<string, Side>,
    private readonly gateShare: number,
  ) {}

  static async open(file: string, gateShare: number): Promise<Sides> {
    try {
      const json: unknown = JSON.parse(await readFile(file, 'utf8'));
      return new Sides(z.record(z.string(), z.enum(SIDES)).parse(json), gateShare);
    } catch (error) {
      if (errorCode(error) === 'ENOENT') return new Sides({}, gateShare);
      throw new InputError(
        `${file} says which tasks are the gate's, and cannot be read: ${describeError(error)}`,
      );
    }
  }

  /** Null if its name was on one side and its code on the other. */
  assign(identity: Identity): Side | null {
    const keys = keysOf(identity);
    const before = new Set(keys.flatMap((key) => this.known[key] ?? []));
    if (before.size > 1) return null;
    const [side = draw('tasks', identity.name) < this.gateShare ? 'gate' : 'train'] = before;
    for (const key of keys) this.known[key] = side;
    return side;
  }

  toJSON(): Record<string, Side> {
    return this.known;
  }
}
