import { z } from 'zod';
import { duration } from '../../config/duration.js';

const broker = z
  .string()
  .regex(/^[\w.-]+:\d{1,5}$/, 'must be a host and a port, such as kafka:9092');

const prefix = z
  .string()
  .regex(/^[\w.-]{0,200}$/, 'may hold only letters, digits, ".", "_" and "-"')
  .default('onpolicy.');

const file = z.string().min(1);

export const kafkaSettings = z.strictObject({
  brokers: z.preprocess(
    (value) => (typeof value === 'string' ? value.split(',').map((name) => name.trim()) : value),
    z.array(broker).min(1),
  ),
  topic_prefix: prefix,
  /** Of consumer groups and of transactional ids. */
  group_prefix: prefix,
  /** Of the topics that onpolicy creates. Left out, it is 3, or the number of brokers if fewer. */
  replication_factor: z.int().min(1).max(32_767).optional(),
  /** How long a silent process keeps its partitions. */
  session_timeout: duration
    .refine((ms) => ms >= 1000 && ms <= 300_000, 'must be from 1s to 5m')
    .prefault('30s'),
  /** `true` trusts the system's authorities. The others are paths of PEM files. */
  tls: z
    .union([
      z.boolean(),
      z
        .strictObject({ ca: file.optional(), cert: file.optional(), key: file.optional() })
        .refine(({ cert, key }) => !cert === !key, 'cert and key must be given together'),
    ])
    .optional(),
  sasl: z
    .strictObject({
      mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']),
      username: z.string().min(1),
      password: z.string().min(1),
    })
    .optional(),
});

export type KafkaSettings = z.output<typeof kafkaSettings>;
