import { describe, expect, it } from '@jest/globals';
import { inference } from '../../test/events.js';
import { ReleaseStory } from '../../test/release-events.js';
import { scratchFolder } from '../../test/scratch.js';
import { parseEvent } from '../events/input.js';
import { LmdbLog } from '../log/lmdb-log.js';
import { toMessage } from '../log/topics.js';
import { encode } from '../records/codec.js';
import { Releases } from '../release/releases.js';
import { scopePolicyName } from '../scopes/names.js';
import { hashOf } from './hashes.js';
import { taughtBy } from './learners.js';
import { hashesIn } from './letters.js';

it('hashes as the tombstones on the log were hashed', () => {
  // printf user:ana | sha256sum
  expect(hashOf('user', 'ana')).toBe('93e69d2510cbd5976530947b5d693b26');
});

describe('a dead letter', () => {
  const avro = (user_id: string) => encode(parseEvent(inference('e', { user_id }))).subarray(1, -3);
  const long = `ana ${'x'.repeat(100)}`;

  it.each<[string, string, string | Buffer, boolean]>([
    ['in torn Avro', 'Ana Lü', avro('Ana Lü'), true],
    ['with a length of two bytes', long, avro(long), true],
    [
      'at the end of long JSON',
      'a"b',
      JSON.stringify({ t: 'x'.repeat(9000), user_id: 'a"b' }),
      true,
    ],
    ['as a word', 'ana', 'user=ana, oops', true],
    ['within another name', 'ana', 'banana ana-2 {"user_id":"anatol"}', false],
  ])('that has a name %s', (_where, name, bytes, isFound) => {
    const hashes = hashesIn({ key: null, cause: '', bytes: Buffer.from(bytes) });
    expect(hashes.includes(hashOf('user', name))).toBe(isFound);
  });
});

it("names the checkpoints that learned, their descendants in scopes too, and a scope's own", async () => {
  const policy = scopePolicyName('tab', 'acme');
  const shared = new ReleaseStory().release().release().release();
  const ofScope = new ReleaseStory({}, policy).seal().publish().events;
  const log = await LmdbLog.open({ folder: scratchFolder() });
  await log.append(
    [
      ...shared.events,
      { type: 'scope_founded', policy, at: 0, reason: '' } as const,
      ...ofScope.map((event) => ({ ...event, parent: 'tab-0003' })),
    ].map((event) => toMessage(event)),
  );
  const releases = new Releases(log);
  await releases.catchUp();
  await log.close();

  expect(
    taughtBy(releases, [{ policy: 'tab', batch_id: 'tab-batch-0002', episodes: 4 }]),
  ).toMatchObject([
    { checkpoint: 'tab-0002', episodes: 4, role: 'ancestor', serves: false },
    { checkpoint: 'tab-0003', episodes: 0, role: 'live', serves: true },
    { checkpoint: `${policy}-0001`, episodes: 0, role: 'candidate', own_adapter: false },
  ]);
  expect(taughtBy(releases, [], 'acme')).toMatchObject([{ policy, own_adapter: true }]);
  expect(taughtBy(releases, [], 'other')).toEqual([]);
});
