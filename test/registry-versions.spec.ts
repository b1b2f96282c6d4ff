import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { parseEvent } from '../libs/events/input.js';
import { packagePath } from '../libs/package/paths.js';
import { encode } from '../libs/records/codec.js';
import { typeOf } from '../libs/records/reader.js';
import { schemaNamed, type Schema } from '../libs/records/schemas.js';
import { BUILTIN_IDS, byVersion } from '../libs/registry/builtin-ids.js';
import { scratchFolder } from './scratch.js';

/** A copy of the built package in which `inference` has changed. */
function packageWith(inference: Schema) {
  const cwd = scratchFolder();
  for (const part of ['package.json', 'schemas', 'dist/libs', 'dist/schemas']) {
    cpSync(packagePath(part), join(cwd, part), { recursive: true });
  }
  symlinkSync(packagePath('node_modules'), join(cwd, 'node_modules'));
  writeFileSync(join(cwd, 'schemas/inference.avsc'), JSON.stringify(inference));
  return {
    node: (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd }),
    released: () => readFileSync(join(cwd, 'schemas/released.jsonl'), 'utf8'),
  };
}

describe('a new version of a schema', () => {
  const old = schemaNamed('inference');
  const fields = old.fields.toSpliced(8, 0, { name: 'region', type: 'string', default: 'none' });

  it('is released under its own id, and the old id is read in the new layout', async () => {
    const next = { ...old, schema_id: 900, fields };
    const { node, released } = packageWith(next);
    const before = released();
    await node('dist/schemas/release.js');
    expect(JSON.parse(released().slice(before.length))).toMatchObject({ schema_id: 900 });

    const event = parseEvent({
      type: 'inference',
      id: 'a',
      conversation_id: 'b',
      checkpoint: 'c',
      prompt_tokens: [1, 300],
    });
    const script = `
      import { currentBody, decode, encode } from './dist/libs/records/codec.js';
      import { versionsOf } from './dist/libs/registry/catalogue.js';
      import { BUILTIN_IDS, byVersion } from './dist/libs/registry/builtin-ids.js';
      const bytes = Buffer.from('${encode(event).toString('hex')}', 'hex');
      const record = decode('usage', bytes);
      console.log(JSON.stringify({
        record,
        ids: byVersion(BUILTIN_IDS),
        written: encode(record).readUInt32BE(1),
        body: currentBody(bytes).toString('hex'),
        served: versionsOf('onpolicy.inference').slice(-2).map(({ id }) => id),
      }));`;
    const { stdout } = await node('--input-type=module', '--eval', script);
    const record = { ...event, region: 'none' };
    const { ids, ...read } = JSON.parse(stdout) as { ids: Record<string, number> };
    const recorded = byVersion(BUILTIN_IDS);
    // A log compares the keys that it has recorded, so only the new id may be under a new one.
    expect(Object.keys(ids).flatMap((key) => (key in recorded ? [] : ids[key]))).toEqual([900]);
    expect(read).toEqual({
      record,
      written: 900,
      body: typeOf(next).toBuffer(record).toString('hex'),
      served: [old.schema_id, 900],
    });
  });

  it('is not released under the old id', async () => {
    const { node, released } = packageWith({ ...old, fields });
    const before = released();
    await expect(node('dist/schemas/release.js')).rejects.toThrow(/needs a new schema_id/);
    expect(released()).toBe(before);
  });
});
