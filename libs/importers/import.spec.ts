import { readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { fileSaver, readImport as run, SAVED_AS } from '../../test/importing.js';
import { InputError } from '../errors/errors.js';
import type { EventInput } from '../events/input.js';
import { packagePath } from '../package/paths.js';
import { findFiles } from './files.js';

const FIXTURE = packagePath('libs/importers/fixtures/session.jsonl');
const SESSION = readFileSync(FIXTURE, 'utf8');
const LINES = SESSION.trimEnd().split('\n');

const save = fileSaver();

const identity = (event: EventInput): string => `${event.conversation_id} ${event.id}`;
const byIdentity = (events: EventInput[]) => new Map(events.map((e) => [identity(e), e]));

describe('a Claude Code transcript', () => {
  it('gives each episode its inferences, its signals and then its close', async () => {
    const { events, problems } = await run(FIXTURE);
    const at = (second: number): number => Date.UTC(2025, 2, 1, 10, 0, second);
    const first = { conversation_id: 'm1', episode_id: 'm1' };
    const second = { conversation_id: 'm1', episode_id: 'm3' };
    const attributes = { importer: 'claude-code', session_id: 'session-1' };
    expect(problems).toEqual([]);
    expect(events).toMatchObject([
      { ...first, type: 'inference', id: 'm1', at: at(2), checkpoint: 'model-a', attributes },
      { ...first, type: 'inference', id: 'm2', at: at(5), source: 'import' },
      { ...first, type: 'tool_call', id: 't1', at: at(3), status: 'ok', inference_id: 'm1' },
      { ...first, type: 'edit', id: 'edit:t1', at: at(4), path: '/app/menu.txt' },
      { ...first, type: 'follow_up', text: 'Non, pas le café', previous_reply: 'Added café ☕' },
      { ...first, type: 'edit_check', at: at(8), edit_id: 'edit:t1', survival: 0, weight: 4 },
      { ...first, type: 'close', at: at(8) },
      { ...second, type: 'inference', id: 'm3' },
      { ...second, type: 'tool_call', id: 't2' },
      { ...second, type: 'edit', id: 'edit:t2' },
      { ...second, type: 'close' },
    ]);
  });

  it.each([...SAVED_AS, ['every line twice', (text: string) => text + text] as const])(
    'reads a file with %s like the clean one',
    async (_name, resave) => {
      const { events } = await run(FIXTURE);
      expect(await run(save('a.jsonl', resave(SESSION)))).toMatchObject({ events, problems: [] });
    },
  );

  it('reports bad lines by number and imports the rest', async () => {
    const timeless = LINES[4]!.replace(/"timestamp":"[^"]*",/, '');
    const lines = ['oops', '', ...LINES.slice(0, 4), timeless, ...LINES.slice(4), '{"type":"us'];
    const file = save('a.jsonl', lines.join('\n'));
    const { events, problems } = await run(file);
    expect(events).toEqual((await run(FIXTURE)).events);
    expect(problems).toEqual([
      { file, line: 1, message: 'not valid JSON, or cut off' },
      { file, line: 7, message: expect.stringMatching(/^timestamp: /) },
      { file, line: 12, message: 'not valid JSON, or cut off' },
    ]);
  });

  it('sends only the fullest copy of what a resumed session repeats', async () => {
    const original = LINES.slice(0, 5).join('\n');
    const resumed = SESSION.replaceAll('session-1', 'session-2');
    const { events } = await run(save('resumed.jsonl', resumed));
    const forwards = await run(save('a.jsonl', original), save('b.jsonl', resumed));
    const backwards = await run(save('d.jsonl', original), save('c.jsonl', resumed));
    expect(forwards.events).toEqual(events);
    expect(backwards.events).toEqual(events);

    const alone = await run(save('a.jsonl', original));
    expect(events.map(identity)).toEqual(expect.arrayContaining(alone.events.map(identity)));
  });

  it('bounds events and batches', async () => {
    const replies = Array.from({ length: 70 }, (_, n) =>
      LINES[4]!
        .replace('"u5"', `"x${n}"`)
        .replace('"m2"', `"x${n}"`)
        .replace('☕', '😀'.repeat(20_000)),
    );
    const { batches, events } = await run(save('a.jsonl', replies.join('\n')));
    const bytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
    expect(events).toHaveLength(71);
    expect(Math.max(...events.map(bytes))).toBeLessThan(33_000);
    expect(Math.max(...batches.map(bytes))).toBeLessThanOrEqual(1_000_000);
    expect(JSON.stringify(events[0])).not.toMatch(/\\ud[89a-f]/);
  });
});

describe('findFiles', () => {
  const fixture = (name: string) => readFileSync(packagePath('libs/importers/fixtures', name));
  const EVENT = '{"type":"close","id":"a","conversation_id":"c"}\n';
  const STRANGERS: [string, string | Buffer][] = [
    ['prose', 'Dear diary\n'.repeat(500)],
    ['a manual that quotes an event', `# Events\nSend one.\nLike this:\n~~~\n${EVENT}~~~\n`],
    ['other JSON', '{"type":"user","name":"a"}\n[1]\nnull\n'],
    ['an image', Buffer.from('89504e470d0a1a0a0000000d', 'hex')],
    ['a damaged archive', Buffer.from([0x1f, 0x8b, 8, 0, 0xff, 10, 0xfe])],
  ];

  it('tells formats by content, and skips the rest of a folder', async () => {
    const folder = dirname(save('1.md', SESSION));
    save('2.jsonl', fixture('aider.txt'));
    save('3/deep', gzipSync(fixture('rollout.jsonl')));
    save('4.txt', EVENT);
    save('5', '{\n  "resourceSpans": []\n}');
    save('.git/6', EVENT);
    save('empty', '\n');
    for (const [name, content] of STRANGERS) save(name, content);
    const { files, skipped, empty } = await findFiles([folder, join(folder, '4.txt')]);
    const formats = files.map(({ format }) => format.name);
    expect(formats).toEqual(['claude-code', 'aider', 'codex', 'events', 'otlp']);
    expect([skipped.length, empty]).toEqual([STRANGERS.length, 1]);
    expect(skipped[0]!.reason).toMatch(/^the compressed data is cut off/);
  });

  it.each(STRANGERS)('refuses %s that is named', async (_name, content) => {
    const file = save('a.jsonl', content);
    await expect(findFiles([dirname(file), file])).rejects.toThrow(/a.jsonl: unknown format/);
  });

  it('refuses a missing path', async () => {
    const error: unknown = await findFiles([FIXTURE, `${FIXTURE}.gone`]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(String(error)).toMatch(/gone: no such file or folder/);
  });

  it('follows no symbolic link in a folder', async () => {
    const outside = save('outside/a.jsonl', SESSION);
    const given = dirname(save('given/empty.jsonl', ''));
    const links = [join(given, 'file.jsonl'), join(given, 'folder')];
    symlinkSync(outside, links[0]!);
    symlinkSync(dirname(outside), links[1]!);
    const { files, skipped } = await findFiles([given]);
    expect([files, skipped.map(({ path }) => path).sort()]).toEqual([[], links]);
    expect((await run(links[1]!)).events).toHaveLength(11);
  });
});

const data = process.env.ONPOLICY_TEST_DATA;

(data ? describe : describe.skip)('the public Claude Code transcripts', () => {
  const root = join(data ?? '', 'transcripts', 'claude-code');

  it('give the published counts, inside episodes that close', async () => {
    const { events, problems, progress } = await run(root);
    expect(problems).toEqual([]);
    expect(progress).toEqual(progress.toSorted((a, b) => a - b));
    expect(progress.at(-1)).toBe(1);
    expect(byIdentity(events).size).toBe(events.length);

    const calls = events.filter((event) => event.type === 'tool_call');
    expect(calls).toHaveLength(491);
    expect(calls.filter(({ status }) => status === 'declined')).toHaveLength(8);
    expect(events.filter(({ type }) => type === 'edit')).toHaveLength(96);

    for (const id of new Set(events.map(({ episode_id }) => episode_id))) {
      const types = events.filter(({ episode_id }) => episode_id === id).map(({ type }) => type);
      expect(types[0]).toBe('inference');
      expect(types.indexOf('close')).toBe(types.length - 1);
    }
  });

  it('give the same events one by one, in reverse', async () => {
    const events: EventInput[] = [];
    for (const { path } of (await findFiles([root])).files.reverse()) {
      events.push(...(await run(path)).events);
    }
    expect(byIdentity(events)).toEqual(byIdentity((await run(root)).events));
  });
});
