import { z } from 'zod';
import { duration } from '../config/duration.js';

const endpoint = z
  .url({ protocol: /^https?$/, error: 'must be an http:// or https:// address' })
  .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), 'must not hold credentials');

export const s3Settings = z
  .strictObject({
    bucket: z.string().regex(/^[^\s/]+$/, 'must be a name alone, with no s3:// and no path'),
    /** A folder of the bucket, with or without its slashes. */
    prefix: z.string().default(''),
    /** For a store other than AWS. */
    endpoint: endpoint.optional(),
    region: z.string().min(1).default('us-east-1'),
    force_path_style: z.boolean().default(false),
    /** Without these two, the SDK looks in its usual places: variables, profiles, then a role. */
    access_key_id: z.string().min(1).optional(),
    secret_access_key: z.string().min(1).optional(),
  })
  .refine(
    (s3) => (s3.access_key_id === undefined) === (s3.secret_access_key === undefined),
    'access_key_id and secret_access_key go together: give both, or neither',
  );

export type S3Settings = z.output<typeof s3Settings>;

export const pruningSettings = z.object({
  retention: z
    .union([z.literal('forever'), duration], 'must be a duration such as 30d, or forever')
    .prefault('30d'),
  /** How many of the live checkpoint's ancestors keep their adapters, however old. */
  rollback_depth: z.int().min(1).default(10),
});

export type PruningSettings = z.output<typeof pruningSettings>;

export interface ArtifactSettings {
  /** The store itself or, with `s3`, a cache of it. */
  folder: string;
  s3?: S3Settings;
}
