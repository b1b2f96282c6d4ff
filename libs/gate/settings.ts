import { z } from 'zod';

export const gateSettings = z.strictObject({ max_kl: z.number().positive().default(0.5) });
