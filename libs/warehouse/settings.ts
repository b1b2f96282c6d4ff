import { z } from 'zod';

/** How many statements the embedded engine runs at once, and how many of them may be analysts'. */
export const ENGINE_THREADS = 16;
export const ENGINE_READERS = 8;

const identifier = z.string().regex(/^[a-z_]\w*$/i, 'must be letters, digits and _');

export const warehouseSettings = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an address such as http://clickhouse:8123' })
    .refine((url) => !url.includes('@'), 'must hold no credentials: set username and password')
    .optional(),
  username: z.string().default('default'),
  password: z.string().optional(),
  database: identifier.default('onpolicy'),
  /** Replicated tables, created on every server of this cluster. */
  cluster: z
    .string()
    .regex(/^[\w{}-]+$/, 'must be the name of a cluster')
    .optional(),
  /** Where the embedded engine listens, so that other processes can name it in `url`. */
  port: z.int().min(1).max(65_535).optional(),
});

export type WarehouseSettings = z.output<typeof warehouseSettings>;
