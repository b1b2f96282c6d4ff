import { z } from 'zod';

/** A Confluent-compatible schema registry. Without one, the schemas have their built-in ids. */
export const registrySettings = z
  .strictObject({
    url: z
      .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
      // The URL is shown in messages, and recorded with the log.
      .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a username or password')
      .transform((url) => url.replace(/\/+$/, '')),
    username: z.string().min(1).optional(),
    password: z.string().optional(),
  })
  .refine(({ username, password }) => username !== undefined || password === undefined, {
    path: ['username'],
    error: 'is required with a password',
  });

export type RegistrySettings = z.output<typeof registrySettings>;
