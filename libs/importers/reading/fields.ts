// What the formats that are checked against a schema share.
import { z } from 'zod';

/** Optional, and of too little weight to cost a line its import. */
export const remark = z.string().min(1).max(256).optional().catch(undefined);

/** The first thing that is wrong with a line, after the field that it is about. */
export function faultOf({ issues }: z.ZodError): string {
  const { path, message } = issues[0]!;
  return path.length > 0 ? `${path.join('.')}: ${message}` : message;
}
