import { z } from 'zod';
import { staysInside } from '../sandbox/scratch.js';

/** Beside a file of tasks. It holds their answers, so no sandbox may see it. */
export const SNAPSHOTS = 'snapshots';

export const SIDES = ['gate', 'train'] as const;
export type Side = (typeof SIDES)[number];

/** The part of a task that says what was deleted, and how the tests then judge an attempt. */
export const featureShape = {
  /** A folder, from the task's file. */
  snapshot: z.string().min(1),
  path: z.string().refine(staysInside, 'must name a file within the snapshot'),
  name: z.string().min(1),
  /** The body's place in the file's text, in UTF-16 units. */
  start: z.int().min(0),
  end: z.int().min(0),
  /** That of the function's first line. */
  indent: z.string(),
  /** The tests that need it. */
  fails: z.array(z.string()).min(1),
  side: z.enum(SIDES),
  /** Of the body. One too short to tell from others has none. */
  fingerprint: z.string().optional(),
  max_turns: z.int().min(1).max(1000).default(20),
};

export type Feature = z.output<z.ZodObject<typeof featureShape>>;

/** A function's body, with its braces if it has any. */
export type Body = Pick<Feature, 'path' | 'name' | 'start' | 'end' | 'indent'>;

export const isPython = (path: string): boolean => path.endsWith('.py');

/** The text up to where the body's first statement would go. */
export function textBefore(text: string, { path, start }: Body): string {
  return text.slice(0, start) + (isPython(path) ? '' : '{');
}

/** The file with other statements in the body. They begin with their own line break, if any. */
export function withBody(text: string, body: Body, statements: string): string {
  const closing = isPython(body.path) ? '' : `${newlineOf(text)}${body.indent}}`;
  return textBefore(text, body) + statements + closing + text.slice(body.end);
}

/** The file with the feature deleted. It still loads, so only the tests that call it fail. */
export function withoutFeature(text: string, body: Body): string {
  const stub = isPython(body.path)
    ? 'raise NotImplementedError'
    : "throw new Error('not implemented');";
  return withBody(text, body, leadOf(text, body) + stub);
}

export function withEmptyBody(text: string, body: Body): string {
  return withBody(text, body, isPython(body.path) ? `${leadOf(text, body)}pass` : '');
}

/** The white space before a body's first statement. In Python it has to line up with a docstring. */
function leadOf(text: string, { path, start, end, indent }: Body): string {
  if (!isPython(path)) return newlineOf(text) + indent + (/^\t/m.test(text) ? '\t' : '  ');
  return (
    /^[ \t]*(?:#.*)?(?:\s*?\n[ \t]*#.*)*\s*?(\r?\n[ \t]+)\S/.exec(text.slice(start, end))?.[1] ??
    (text[start - 1] === ':' ? ' ' : '; ')
  );
}

const newlineOf = (text: string): string => (text.includes('\r\n') ? '\r\n' : '\n');

/** What a completion put in the body: all that comes before a line that is back at its indent. */
export function bodyIn(completion: string, { indent }: Body): string {
  const dedent = new RegExp(`\\n[ \\t]{0,${indent.length}}\\S`).exec(completion);
  return completion.slice(0, dedent?.index).trimEnd();
}
