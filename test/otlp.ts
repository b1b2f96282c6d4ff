/** Builds OTLP's JSON by hand, for tests that must choose every id, time and batch. */

type Plain = Record<string, unknown>;

const START = 1_781_293_600_000_000_000n;

function anyValue(value: unknown): Plain {
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (typeof value === 'number') {
    return Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
  }
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return { kvlistValue: { values: pairs(value as Plain) } };
}

export function pairs(attributes: Plain): Plain[] {
  return Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));
}

export const traceId = (trace: number): string => String(trace).padStart(32, '0');

const nanoseconds = (seconds: number): string => String(START + BigInt(seconds) * 10n ** 9n);

/** The `step`th span of a trace, which lasts one second. Traces are 100 seconds apart. */
export function span(
  trace: number,
  step: number,
  operation: string | null,
  attributes: Plain = {},
  fields: Plain = {},
): Plain {
  return {
    traceId: traceId(trace),
    spanId: String(step + 1).padStart(16, '0'),
    name: operation ?? 'GET /',
    startTimeUnixNano: nanoseconds(trace * 100 + step),
    endTimeUnixNano: nanoseconds(trace * 100 + step + 1),
    attributes: pairs({ ...(operation && { 'gen_ai.operation.name': operation }), ...attributes }),
    ...fields,
  };
}

export function log(name: string, seconds: number, attributes: Plain, fields: Plain = {}): Plain {
  const timeUnixNano = nanoseconds(seconds);
  return { timeUnixNano, attributes: pairs({ 'event.name': name, ...attributes }), ...fields };
}

export function traces(spans: Plain[], resource: Plain = {}): Plain {
  const scopeSpans = [{ spans }];
  return { resourceSpans: [{ resource: { attributes: pairs(resource) }, scopeSpans }] };
}

export function logs(logRecords: Plain[], resource: Plain = {}): Plain {
  const scopeLogs = [{ logRecords }];
  return { resourceLogs: [{ resource: { attributes: pairs(resource) }, scopeLogs }] };
}

/** The user's and the assistant's words in turn, as the conventions' JSON text. */
export function messages(...texts: string[]): string {
  const roles = ['user', 'assistant'];
  return JSON.stringify(texts.map((text, index) => message(roles[index % 2]!, text)));
}

export const answer = (text: string): string => JSON.stringify([message('assistant', text)]);

function message(role: string, content: string): Plain {
  return { role, parts: [{ type: 'text', content }] };
}
