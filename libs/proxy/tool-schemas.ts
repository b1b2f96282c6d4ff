import { createContext, Script } from 'node:vm';
import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject } from '../events/conform.js';
import { Recent } from '../memory/recent.js';
import { digest } from './ids.js';

const CACHED = 500;

/** A pattern can backtrack for hours on the wrong text, and would stall every other request. */
const PATTERN_MS = 200;

const LENIENT: Options = {
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  // Without it, 0.3 is no multiple of 0.1.
  multipleOfPrecision: 9,
  logger: false,
};

/** Returns the first way in which a value breaks the schema. */
type Check = (value: unknown) => string | null;

const PASS: Check = () => null;
const checks = new Recent<Check>(CACHED);

/** Null if the value fits, and also if the schema cannot be used: that is not the model's fault. */
export function findViolation(schema: unknown, value: unknown): string | null {
  if (!isObject(schema)) return null;
  const text = JSON.stringify(schema);
  const key = digest(text);
  try {
    let check = checks.get(key);
    if (!check) checks.set(key, (check = compile(schema, text)));
    return check(value);
  } catch {
    checks.set(key, PASS);
    return null;
  }
}

function compile(schema: Record<string, unknown>, text: string): Check {
  // An instance for each, since one keeps every schema for good and refuses a second `$id`.
  const isModern = /draft\/20|"(prefixItems|unevaluated\w+|dependentRequired)"/.test(text);
  const ajv = isModern ? new Ajv2020(LENIENT) : new Ajv(LENIENT);
  const validate: ValidateFunction = ajv.compile({ ...schema, $async: false });
  const check: Check = (value) => {
    if (validate(value)) return null;
    const { instancePath, message, params } = validate.errors![0]!;
    const extra = 'additionalProperty' in params ? ` (${String(params.additionalProperty)})` : '';
    return `arguments${instancePath} ${message}${extra}`;
  };
  return text.includes('"pattern') ? (value) => withinTime(() => check(value)) : check;
}

const context = createContext({ work: null });
const runWork = new Script('work()');

function withinTime<T>(work: () => T): T {
  context.work = work;
  return runWork.runInContext(context, { timeout: PATTERN_MS }) as T;
}
