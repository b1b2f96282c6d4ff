import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeEach } from '@jest/globals';
import { parseEvent, type EventInput } from '../libs/events/input.js';
import { findFiles } from '../libs/importers/files.js';
import { Import, type ImportOptions } from '../libs/importers/import.js';
import type { Problem } from '../libs/importers/problem.js';
import { scratchFolder } from './scratch.js';

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');

/** Ways to save a file that must not change what it means. */
export const SAVED_AS: (readonly [string, (text: string) => string | Buffer])[] = [
  ['a byte-order mark', (text) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['blank lines', (text) => `\n${text.replaceAll('}\n', '}\n \n')}\n\n`],
  ['no last line end', (text) => text.replace(/\n$/, '')],
  ['UTF-16LE', utf16],
  ['UTF-16BE', (text) => utf16(text).swap16()],
  ['UTF-16 without a mark', (text) => Buffer.from(text, 'utf16le')],
  ['gzip', (text) => gzipSync(text)],
  ['UTF-16 in gzip', (text) => gzipSync(utf16(text))],
];

/** Gives a function that saves a file in a folder that is new for each test, and returns its path. */
export function fileSaver() {
  let folder: string;
  beforeEach(() => {
    folder = scratchFolder();
  });
  return (name: string, content: string | Buffer): string => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  };
}

export const ndjson = (values: unknown[]) => values.map((v) => `${JSON.stringify(v)}\n`).join('');

export const readImport = (...paths: string[]) => readImportWith({}, ...paths);

/** All that an import would send, each event checked as the gateway would. */
export async function readImportWith(options: Partial<ImportOptions>, ...paths: string[]) {
  const batches: EventInput[][] = [];
  const problems: Problem[] = [];
  const progress: number[] = [];
  const reading = new Import((await findFiles(paths)).files, {
    report: (problem) => problems.push(problem),
    onProgress: (share) => progress.push(share),
    ...options,
  });
  for await (const batch of reading.batches()) batches.push(batch.map(({ event }) => event));
  const events = batches.flat();
  events.forEach((event) => parseEvent(event));
  const ofType = <T extends EventInput['type']>(type: T) =>
    events.filter((event): event is Extract<EventInput, { type: T }> => event.type === type);
  return { batches, events, ofType, problems, progress };
}
