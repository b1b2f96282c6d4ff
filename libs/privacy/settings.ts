import { z } from 'zod';
import { describeError } from '../errors/errors.js';

/** A variable holds only text, so there the scopes are separated by commas. */
const scopes = z
  .preprocess(
    (value) => (typeof value === 'string' ? value.split(',').map((name) => name.trim()) : value),
    z.array(z.string().regex(/^[^*]*[^*/]$/, 'name a scope whole: acme also covers acme/web')),
  )
  .default([]);

const pattern = z.string().superRefine((source, context) => {
  try {
    if (new RegExp(source).test('')) context.addIssue('must not match an empty text');
  } catch (error) {
    context.addIssue(describeError(error));
  }
});

/** The parsed settings are saved in the data folder and read again, so they stay valid as input. */
export const privacySettings = z.strictObject({
  opted_out: scopes,
  /** Of use to a policy with `require_opt_in`. */
  opted_in: scopes,
  redact_secrets: z.boolean().default(true),
  /** Regular expressions, besides the built-in rules. */
  secret_patterns: z.array(pattern).default([]),
});

export type PrivacySettings = z.output<typeof privacySettings>;
