import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { parse, type Info } from 'csv-parse/sync';
import { z } from 'zod';
import { describeError, InputError } from '../../errors/errors.js';
import { quote } from '../../errors/spelling.js';
import { describeIssues, parseJson } from '../../model/files.js';
import { decodeText, NOT_UNICODE } from '../../text/decode.js';
import type { FollowUp } from '../features.js';

export interface Example extends FollowUp {
  conversation: string;
  label: 0 | 1;
}

export interface LabelledFile {
  examples: Example[];
  /** How many messages name no conversation. Those of one text count as one conversation. */
  ungrouped: number;
}

/** `read` throws what is wrong with it. */
interface Row {
  place: string;
  read: () => unknown;
}

const FAULTS_SHOWN = 10;
const YES = /^(1(\.0+)?|true|yes|y)$/i;
const NO = /^(0(\.0+)?|false|no|n)$/i;

const expecting = (what: string): { error: (issue: { input?: unknown }) => string } => ({
  error: ({ input }) =>
    input === undefined ? 'is missing' : `must be ${what}, but is ${quote(input)}`,
});
const FLAG = expecting('1, true or yes, or else 0, false or no');
const flag = z
  .union([z.string().trim(), z.number(), z.boolean()], FLAG)
  .refine((value) => YES.test(String(value)) || NO.test(String(value)), FLAG)
  .transform((value) => YES.test(String(value)));
const blankAsAbsent = <T>(schema: z.ZodType<T>): z.ZodType<T | null | undefined> =>
  z.preprocess((value) => (value === '' ? null : value), schema.nullish()).optional();
const name = blankAsAbsent(z.union([z.string(), z.number()], expecting('text or a number')));

const rowSchema = z.object(
  {
    text: z.string(expecting('text')),
    label: flag,
    conversation: name,
    conversation_id: name,
    previous_reply: blankAsAbsent(z.string(expecting('text'))),
    interrupted: blankAsAbsent(flag),
  },
  expecting('an object'),
);

/** Reads JSON or CSV. Any bad line refuses the file, since leaving it out would bias a figure. */
export async function readExamples(path: string): Promise<LabelledFile> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`cannot read ${path}: ${describeError(error)}`);
  });
  const content = decodeText(bytes).replace(/\r\n?/g, '\n');
  if (!content.isWellFormed()) {
    const line = content.split('\n').findIndex((text) => !text.isWellFormed()) + 1;
    throw new InputError(`${path}, line ${line}: ${NOT_UNICODE}`);
  }
  const isJson = /\.(jsonl?|ndjson)$/i.test(path) || /^\s*[{[]/.test(content);

  const file: LabelledFile = { examples: [], ungrouped: 0 };
  const faults: string[] = [];
  for (const { place, read } of isJson ? jsonRows(path, content) : csvRows(path, content)) {
    try {
      const { text, label, previous_reply, interrupted, ...row } = rowSchema.parse(read());
      const conversation = row.conversation ?? row.conversation_id;
      if (conversation == null) file.ungrouped++;
      file.examples.push({
        conversation: String(conversation ?? `text:${text}`),
        text,
        previous_reply: previous_reply ?? null,
        interrupted: interrupted ?? false,
        label: label ? 1 : 0,
      });
    } catch (error) {
      const cause = error instanceof z.ZodError ? describeIssues(error) : describeError(error);
      faults.push(`${place}: ${cause}`);
    }
  }
  if (faults.length > 0) {
    const more = faults.length > FAULTS_SHOWN ? [`and ${faults.length - FAULTS_SHOWN} more`] : [];
    const heading = `${path} has lines that are not labelled messages:`;
    throw new InputError([heading, ...faults.slice(0, FAULTS_SHOWN), ...more].join('\n  '));
  }
  if (file.examples.length === 0) throw new InputError(`${path} holds no messages`);
  return file;
}

/** The same for the same texts and labels, in any order and any format. */
export function digestOf(examples: Example[]): string {
  const lines = examples.map(({ text, label }) => JSON.stringify([text, label])).sort();
  return createHash('sha256').update(lines.join('\n')).digest('hex').slice(0, 12);
}

function jsonRows(path: string, content: string): Row[] {
  if (/^\s*\[/.test(content)) {
    const items = parseJson(path, content, z.array(z.unknown()));
    return items.map((item, at) => ({ place: `item ${at + 1}`, read: () => item }));
  }
  return content.split('\n').flatMap((text, at) => {
    if (text.trim() === '') return [];
    const read = (): unknown => {
      try {
        return JSON.parse(text.trim());
      } catch {
        throw new InputError('not valid JSON; each line must hold one whole object');
      }
    };
    return { place: `line ${at + 1}`, read };
  });
}

function csvRows(path: string, content: string): Row[] {
  const [header, ...records] = parseCsv(path, content);
  if (!header) return [];
  const names = header.record.map((title) => title.trim().toLowerCase());
  const missing = ['text', 'label'].filter((column) => !names.includes(column));
  if (missing.length > 0) {
    throw new InputError(
      `${path} has no column named ${missing.join(' or ')}; its first line is ${quote(header.record.join(','))}`,
    );
  }
  return records.map(({ record, info }) => ({
    // The parser counts up to a record's last line.
    place: `line ${info.lines - record.join('').split('\n').length + 1}`,
    read: () => {
      if (record.length !== names.length) {
        throw new InputError(
          `the header has ${names.length} fields, but this has ${record.length}`,
        );
      }
      return Object.fromEntries(names.map((column, at) => [column, record[at]]));
    },
  }));
}

function parseCsv(path: string, content: string): { record: string[]; info: Info }[] {
  try {
    const records = parse(content, {
      delimiter: /[,;\t]/.exec(content)?.[0] ?? ',',
      info: true,
      relax_column_count: true,
      relax_quotes: true,
    }) as unknown as { record: string[]; info: Info }[];
    return records.filter(({ record }) => record.join('').trim() !== '');
  } catch (error) {
    throw new InputError(`${path} is not valid CSV: ${describeError(error)}`);
  }
}
