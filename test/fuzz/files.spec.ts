// The parsers of users' files.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect } from '@jest/globals';
import fc from 'fast-check';
import { loadConfig } from '../../libs/config/load.js';
import { InputError } from '../../libs/errors/errors.js';
import { asId } from '../../libs/events/conform.js';
import { stepsInReply } from '../../libs/importers/aider/edit-formats.js';
import { readJson } from '../../libs/importers/reading/json.js';
import { readHunks, readPatch } from '../../libs/importers/turns/patches.js';
import { readSafetensors } from '../../libs/model/safetensors.js';
import { packagePath } from '../../libs/package/paths.js';
import { inference, signal } from '../events.js';
import { ndjson, readImport } from '../importing.js';
import { scratchFolder } from '../scratch.js';
import { cutAt, cuts, damaged, fuzz, orRefusal, reshaped, soup } from './fuzz.js';

const folder = scratchFolder();

function save(name: string, content: string | Buffer): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const fixture = (name: string) => readFileSync(packagePath('libs/importers/fixtures', name));
const valuesOf = (name: string): unknown[] =>
  String(fixture(name))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe('an import', () => {
  /** `readImport` throws for an event that the gateway would refuse. */
  async function check(content: string | Buffer) {
    const { events, problems } = await readImport(save('file', content)).catch((error: Error) => {
      fc.pre(!error.message.includes('unknown format'));
      throw error;
    });
    expect(problems.filter(({ message }) => !message)).toEqual([]);
    expect(events.filter(({ conversation_id }) => asId(conversation_id) === null)).toEqual([]);
  }

  const shown = {
    UserId: 1,
    TimeGenerated: '2022-01-01',
    StateName: 'Shown',
    CurrentSuggestion: '"a"',
  };
  for (const [name, values] of Object.entries({
    'Claude Code': valuesOf('session.jsonl'),
    'Codex CLI': valuesOf('rollout.jsonl'),
    Copilot: [shown, { ...shown, StateName: 'Accepted' }],
    events: [inference('a'), signal('edit', 'a', { path: 'p' }), signal('close', 'a')],
  })) {
    fuzz(`of ${name} with odd fields gives valid events`, 30, reshaped(values), (all) =>
      check(ndjson(all)),
    );
  }

  const pieces = [
    '\n',
    '\n#### ',
    '\n> ',
    '\n```\n',
    '\n# aider chat started at ',
    '\n=======\n',
    '"',
    '}',
    '9',
  ];
  const files = fc.constantFrom(
    ...['aider.txt', 'aider.txt', 'session.jsonl', 'rollout.jsonl'].map(fixture),
  );
  fuzz('of a damaged transcript gives valid events', 60, damaged(files, pieces), check);

  const objects = fc.array(fc.record({ a: fc.jsonValue(), b: soup([...'{}[]"\\,\n']) }), {
    minLength: 1,
  });
  const documents = fc.tuple(objects, fc.constantFrom(0, 2), fc.boolean(), cuts);
  fuzz(
    'streams JSON as JSON.parse reads it',
    60,
    documents,
    async ([values, indent, isArray, places]) => {
      const parts = (isArray ? [values] : values).map((part) => JSON.stringify(part, null, indent));
      fc.pre(!/\d{16}/.test(parts.join()));
      const read = await Readable.from(
        readJson(Readable.from(cutAt(parts.join('\n'), places))),
      ).toArray();
      expect(JSON.stringify(read.map(({ value }) => value as unknown))).toBe(
        JSON.stringify(values),
      );
    },
  );
});

describe('a diff', () => {
  const text = soup([...'a +-@*\\'], 4);
  const lines = fc.array(fc.tuple(fc.constantFrom(' ', '-', '+'), text), { minLength: 1 });
  fuzz('gives the two sides that it was written from', 150, lines, (all) => {
    const side = (other: string) =>
      all.map(([mark, line]) => (mark === other ? '' : `${line}\n`)).join('');
    const [from, to] = [side('+'), side('-')];
    const hunk = ['@@ -1 +1 @@', ...all.map((line) => line.join(''))];
    const steps = from === to ? [] : [{ from, to }];
    const envelope = ['*** Begin Patch', '*** Update File: a', ...hunk, '*** End Patch'].join(
      '\r\n',
    );
    expect([readHunks(hunk), readPatch(envelope).get('a')]).toEqual([steps, { steps }]);
  });

  const marks = [
    'a.py',
    '```',
    '<source>',
    '<<<<<<< SEARCH',
    '=======',
    '>>>>>>> REPLACE',
    '--- a.py',
    '+++ a.py',
    '@@',
    '-x',
    '+y',
    '*** Add File: a.py',
    '',
  ];
  fuzz(
    "in any of aider's formats is read only for its own file",
    150,
    soup(marks.map((mark) => `${mark}\n`)),
    (reply) => {
      expect(stepsInReply(reply, 'a.py')).not.toEqual([]);
      expect(stepsInReply(reply, 'b.py')).toBeUndefined();
    },
  );
});

describe('a safetensors file', () => {
  const HEADER = {
    __metadata__: { format: 'pt' },
    a: { dtype: 'F32', shape: [2, 3], data_offsets: [0, 24] },
    b: { dtype: 'BF16', shape: [4], data_offsets: [24, 32] },
  };
  function fileOf(header: unknown): Buffer {
    const bytes = Buffer.concat([
      Buffer.alloc(8),
      Buffer.from(JSON.stringify(header)),
      Buffer.alloc(32),
    ]);
    bytes.writeBigUInt64LE(BigInt(bytes.length - 40));
    return bytes;
  }
  const files = fc.oneof(
    reshaped(HEADER).map(fileOf),
    damaged(fc.constant(fileOf(HEADER)), [...'0189,']),
  );
  fuzz('gives tensors that fill their shapes, or a refusal', 120, files, async (bytes) => {
    const tensors = await readSafetensors(save('model', bytes)).catch((error: unknown) => {
      if (error instanceof InputError) return {};
      throw error;
    });
    for (const { data, shape } of Object.values(tensors))
      expect(data.length).toBe(shape.reduce((size, length) => size * length, 1));
  });
});

describe('a configuration', () => {
  const settings = reshaped({
    ...{
      port: 1,
      dedup_horizon: '24h',
      log: { retention: '7d' },
      limits: { requests_per_second: 9 },
    },
    policies: {
      a: {
        window: '1m',
        reward: { preset: 'tab', terms: { length: { weight: 1 } } },
        canary: { ramp: [0.5] },
      },
    },
  });
  fuzz('is loaded with its policies, or refused', 60, settings, (given) => {
    const config = orRefusal(() =>
      loadConfig({ file: save('onpolicy.yaml', JSON.stringify(given)) }),
    );
    expect(config?.policies.has('default') ?? true).toBe(true);
  });
});
