import { describe, expect, it } from '@jest/globals';
import { decompress } from './codecs.js';

const SNAPPY = 2;

describe('decompress', () => {
  it('reads snappy without framing, as librdkafka writes it', async () => {
    // Eight bytes: the literal "ab", then a copy of six from two back.
    const block = Buffer.from([8, 0b000001_00, 0x61, 0x62, 0b000_010_01, 2]);
    expect((await decompress(SNAPPY, block)).toString()).toBe('abababab');
  });

  it.each([1, 2, 3, 4, 5])('rejects garbage under codec %i', async (codec) => {
    await expect(decompress(codec, Buffer.from('not compressed'))).rejects.toBeDefined();
  });
});
