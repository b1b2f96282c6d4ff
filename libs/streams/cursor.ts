import { z } from 'zod';
import { InputError } from '../errors/errors.js';
import type { Extent } from '../log/log.js';

export type Stream = 'rewards' | 'checkpoints';

const cursorSchema = z.strictObject({
  stream: z.enum(['rewards', 'checkpoints'] satisfies Stream[]),
  /** By partition, the first offset that the reader has not been given. */
  next: z.array(z.int().min(0)),
  /**
   * By partition, where it ended when a read last found nothing. Kafka's transaction markers take
   * offsets, so a reader that has every record can stand before that, and lose nothing by its expiry.
   */
  drained: z.array(z.int().min(0)),
  /** The partition that the next page begins with. */
  turn: z.int().min(0),
});

/** All of a reader's state, so that any gateway can answer its next request. */
export type Cursor = z.output<typeof cursorSchema>;

/** The log has deleted records that the cursor had yet to reach. */
export class CursorExpired extends Error {
  override readonly name = 'CursorExpired';
}

export function cursorAt(stream: Stream, side: 'start' | 'end', extents: Extent[]): Cursor {
  const next: number[] = [];
  for (const extent of extents) next[extent.partition] = extent[side];
  return { stream, next, drained: [...next], turn: 0 };
}

export function formatCursor(cursor: Cursor): string {
  return Buffer.from(JSON.stringify(cursor)).toString('base64url');
}

export function parseCursor(stream: Stream, text: string): Cursor {
  let cursor: Cursor;
  try {
    cursor = cursorSchema.parse(JSON.parse(Buffer.from(text, 'base64url').toString()));
  } catch {
    throw new InputError("cursor: is malformed; send the last page's cursor unchanged");
  }
  if (cursor.stream !== stream) {
    throw new InputError(`cursor: belongs to ${cursor.stream}, not to ${stream}`);
  }
  return cursor;
}

/** Throws unless the log, as `extents` describe it, can go on from the cursor with nothing lost. */
export function checkCursor({ next, drained }: Cursor, extents: Extent[]): void {
  const fits = [next, drained].every((offsets) => offsets.length === extents.length);
  if (!fits || extents.some(({ partition, end }) => next[partition]! > end)) {
    throw new InputError('cursor: belongs to another log; leave it out to read this one');
  }
  for (const { partition, start } of extents) {
    if (start <= Math.max(next[partition]!, drained[partition]!)) continue;
    throw new CursorExpired(
      `cursor: has fallen behind the log's retention: it is at offset ${next[partition]!} of ` +
        `partition ${partition}, which now begins at ${start}. Leave it out to go on from the ` +
        'oldest record held; the older ones are in SQL',
    );
  }
}
