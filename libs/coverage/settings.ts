import { z } from 'zod';

export const coverageSettings = z.strictObject({
  hold: z.boolean().default(true),
  drop: z.number().gt(0).lt(1).default(0.5),
  min_units: z.int().min(1).default(10),
});

export type CoverageSettings = z.output<typeof coverageSettings>;
