import { z } from 'zod';
import { sameWord } from '../errors/spelling.js';
import { isObject } from '../events/conform.js';
import { spelledBoolean, spelledNumber } from '../text/scalars.js';
import { configSchema } from './config.js';

/** A node of the configuration's JSON Schema. What is read off it holds for every new setting. */
interface Shape {
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  anyOf?: Shape[];
  oneOf?: Shape[];
  items?: Shape;
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | false;
}

let root: Shape | undefined;

/** Each form that the setting at `path` can take. */
function shapesAt(path: string[]): Shape[] {
  root ??= z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' }) as Shape;
  const formsOf = (shape: Shape): Shape[] =>
    (shape.anyOf ?? shape.oneOf)?.flatMap(formsOf) ?? [shape];
  return path.reduce(
    (shapes, key) =>
      shapes.flatMap(({ properties = {}, additionalProperties, items }) => {
        const shape = Object.hasOwn(properties, key)
          ? properties[key]
          : additionalProperties || items;
        return shape ? formsOf(shape) : [];
      }),
    [root],
  );
}

export function keysAt(path: string[]): string[] {
  return [...new Set(shapesAt(path).flatMap(({ properties = {} }) => Object.keys(properties)))];
}

/** The path of every setting and section below `path`, apart from those under a name of the user's. */
export function pathsBelow(path: string[]): string[][] {
  return keysAt(path).flatMap((key) => [[...path, key], ...pathsBelow([...path, key])]);
}

/** The enumerated values of a setting. */
export function wordsAt(path: string[]): string[] {
  return shapesAt(path)
    .flatMap((shape) => shape.enum ?? [shape.const])
    .filter((word) => typeof word === 'string');
}

export function takes(path: string[], ...types: string[]): boolean {
  return shapesAt(path).some(({ type = [] }) => [type].flat().some((t) => types.includes(t)));
}

const YES_OR_NO = new Map(Object.entries({ yes: true, on: true, no: false, off: false }));

/**
 * Gives each value the type and the letter case of its setting, and leaves the rest to be refused.
 * `written` is the same tree with every value as its text: a password of 0123 is not 123.
 */
export function respell(value: unknown, written: unknown = value, path: string[] = []): unknown {
  const within = (item: unknown, key: string): unknown =>
    respell(item, (written as Record<string, unknown> | undefined)?.[key], [...path, key]);
  if (Array.isArray(value)) return value.map((item, index) => within(item, String(index)));
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, within(item, key)]));
  }
  const takesNumber = takes(path, 'integer', 'number');
  if (typeof value === 'number' || typeof value === 'boolean') {
    const fits = typeof value === 'number' ? takesNumber : takes(path, 'boolean');
    return !fits && takes(path, 'string') && typeof written === 'string' ? written : value;
  }
  if (typeof value !== 'string') return value;
  // A variable holds only text. Texts are not split, since one of them may have a comma in it.
  if (takes(path, 'array') && takes([...path, '0'], 'number')) {
    const items = value.replace(/^\s*\[(.*)\]\s*$/, '$1');
    if (items.trim() !== '') return respell(items.split(','), undefined, path);
    if (items !== value) return [];
  }
  const flag = spelledBoolean(value) ?? YES_OR_NO.get(value.trim().toLowerCase());
  return (
    sameWord(value, wordsAt(path)) ??
    (takesNumber ? spelledNumber(value) : undefined) ??
    (takes(path, 'boolean') ? flag : undefined) ??
    value
  );
}
