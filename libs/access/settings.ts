import { z } from 'zod';
import { MAX_ID_LENGTH } from '../events/conform.js';
import type { StoredKey } from './keys.js';
import { ROLES } from './rule.js';

export const keyName = z
  .string()
  .regex(/^[a-z0-9][\w.-]{0,63}$/i, 'a name is up to 64 letters, digits, dots, dashes and _');

export const keySettings = z.strictObject({
  hash: z
    .string()
    .regex(/^[\da-f]{64}$/i, "must be the key's SHA-256 in hex, as `onpolicy keys create` prints")
    .toLowerCase(),
  roles: z.preprocess(
    (value) => (typeof value === 'string' ? value.split(',').map((role) => role.trim()) : value),
    z.array(z.enum(ROLES)).min(1),
  ),
  scope: z.string().min(1).max(MAX_ID_LENGTH).optional(),
});

export const accessSettings = z.strictObject({
  /** Left out, keys are required on any address but loopback. */
  required: z.boolean().optional(),
  keys: z.record(keyName, keySettings).default({}),
});

export type AccessSettings = z.output<typeof accessSettings>;

export const configuredKeys = ({ keys }: AccessSettings): StoredKey[] =>
  Object.entries(keys).map(([name, key]) => ({ name, ...key }));
