import { promise, type Surface } from './promises.js';

/** The part of JSON Schema that says what fits, and `signatures` for the SDK's functions. */
export interface Shape {
  $ref?: string;
  anyOf?: Shape[];
  oneOf?: Shape[];
  allOf?: Shape[];
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  pattern?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | boolean;
  items?: Shape;
  signatures?: { parameters: Shape; result: Shape }[];
}

/** Whether the caller sends the value, or is given it. */
export type Flow = 'sent' | 'given';

const BOUNDS = {
  minimum: 'at least',
  maximum: 'at most',
  exclusiveMinimum: 'open end at least',
  exclusiveMaximum: 'open end at most',
  minLength: 'length at least',
  maxLength: 'length at most',
  minItems: 'length at least',
  maxItems: 'length at most',
};

const nameOf = (ref: string) => ref.split('/').at(-1)!;
const typeOf = ({ $ref, type = 'any' }: Shape) => ($ref ? nameOf($ref) : String(type));
const inAll = (lists: string[][]) => lists[0]!.filter((a) => lists.every((b) => b.includes(a)));

/** Each alternative, with one type. */
function formsOf(shape: Shape): Shape[] {
  const parts = shape.anyOf ?? shape.oneOf ?? shape.allOf;
  if (parts) return parts.flatMap(formsOf);
  return Array.isArray(shape.type) ? shape.type.map((type) => ({ ...shape, type })) : [shape];
}

function rulesOf(form: Shape): string[] {
  if (form.type === 'null') return [];
  const bounds = Object.entries(BOUNDS).flatMap(([keyword, words]) => {
    const limit = (form as Record<string, number | undefined>)[keyword];
    return limit === undefined ? [] : `${words} ${limit}`;
  });
  return [
    ...bounds,
    ...(form.required ?? []).map((name) => `needs ${name}`),
    ...(form.enum || 'const' in form ? ['listed'] : []),
    // Whether one pattern is narrower than another is for a reviewer to tell.
    ...(form.pattern ? ['patterned'] : []),
    ...(form.additionalProperties === false ? ['closed'] : []),
  ];
}

/** Gives a function that adds a shape's promises. A named shape is described once, by its name. */
export function describer(surface: Surface, named: (name: string) => Shape, prefix: string) {
  return function describe(subject: string, shape: Shape, flow: Flow): void {
    const forms = formsOf(shape);
    const verb = flow === 'sent' ? 'takes' : 'gives';
    const values = forms.flatMap((form) => form.enum ?? ('const' in form ? [form.const] : []));
    promise(surface, subject, {
      offers: values.map((value) => `${verb} ${JSON.stringify(value)}`),
    });
    // The default of a section is made of its settings' own.
    if ('default' in shape && (typeof shape.default !== 'object' || Array.isArray(shape.default))) {
      promise(surface, subject, { offers: [`default ${JSON.stringify(shape.default)}`] });
    }

    for (const type of new Set(forms.map(typeOf))) {
      const alike = forms.filter((form) => typeOf(form) === type);
      if (flow === 'sent') {
        const demands = inAll(alike.map(rulesOf)).map((rule) => `${type}: ${rule}`);
        promise(surface, subject, { offers: [`takes ${type}`], demands });
      } else if (alike[0]!.$ref) {
        // Readers are told to pass over kinds of record that they do not know.
        promise(surface, subject, { offers: [`gives ${type}`] });
      } else {
        const offers = inAll(alike.map(({ required = [] }) => required)).map((key) => `has ${key}`);
        promise(surface, subject, { offers, demands: [`may be ${type}`] });
      }
    }

    for (const { $ref, properties = {}, additionalProperties, items, signatures = [] } of forms) {
      const target = $ref && `${prefix} ${nameOf($ref)} (${flow})`;
      if (target && !surface.has(target)) describe(target, named(nameOf($ref)), flow);
      for (const [key, part] of Object.entries(properties)) {
        describe(`${subject}.${key}`, part, flow);
      }
      if (typeof additionalProperties === 'object') {
        describe(`${subject}.*`, additionalProperties, flow);
      }
      if (items) describe(`${subject}[]`, items, flow);
      if (signatures.length === 0) continue;
      const reverse = flow === 'sent' ? 'given' : 'sent';
      describe(`${subject}()`, { anyOf: signatures.map((one) => one.parameters) }, reverse);
      describe(`${subject}() result`, { anyOf: signatures.map((one) => one.result) }, flow);
    }
  };
}
