// LMDB's cost is by the record, and it rounds a large one up to whole pages. So the entries that
// one write gives a partition are stored together, under the offset of the last.
import type { Entry, Message } from './log.js';

/** A chunk ends with the entry that takes it past this. */
const CHUNK_BYTES = 64 * 1024;

/** A chunk before it is stored, which gives it its time. */
export type Bundle =
  | [key: string | null, value: Buffer]
  | [keys: (string | null)[], values: Buffer, lengths: number[]];

export type Chunk = [time: number, ...Bundle];

export const sizeOf = (chunk: Chunk): number => chunk[3]?.length ?? 1;

export function* bundlesOf(messages: Message[]): Generator<Bundle> {
  for (let [start, end, bytes] = [0, 1, 0]; end <= messages.length; end++) {
    bytes += messages[end - 1]!.value.length;
    if (bytes < CHUNK_BYTES && end < messages.length) continue;
    const run = messages.slice(start, end);
    const values = run.map(({ value }) => value);
    yield run.length === 1
      ? [run[0]!.key, values[0]!]
      : [run.map(({ key }) => key), Buffer.concat(values), values.map(({ length }) => length)];
    [start, bytes] = [end, 0];
  }
}

export function entriesOf(chunk: Chunk, partition: number, lastOffset: number): Entry[] {
  if (chunk.length === 3) {
    const [time, key, value] = chunk;
    return [{ partition, offset: lastOffset, time, key, value }];
  }
  const [time, keys, values, lengths] = chunk;
  const first = lastOffset + 1 - lengths.length;
  let end = 0;
  return lengths.map((length, index) => {
    const value = values.subarray(end, (end += length));
    return { partition, offset: first + index, time, key: keys[index]!, value };
  });
}
