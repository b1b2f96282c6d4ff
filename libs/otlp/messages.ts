import { isObject } from '../events/conform.js';
import { checkJson } from '../limits/json.js';
import { jsonOf } from '../text/json.js';
import { textOf, type Attributes, type OtlpRecord } from './records.js';

export interface Message {
  role: string;
  /** As it was written, untrimmed. */
  text: string;
  callsTools: boolean;
  /** It has no tool call, tool result, image or the like. */
  isOnlyText: boolean;
}

/** What the model was given, in whichever edition of the conventions the record follows. */
export function inputOf({ attributes, events }: OtlpRecord): Message[] {
  const given = [
    attributes.get('gen_ai.input.messages'),
    attributes.get('gen_ai.prompt'),
    ...events.map((event) => event.attributes.get('gen_ai.input.messages')),
    ...events.map((event) => event.attributes.get('gen_ai.prompt')),
  ].find((messages) => messages != null);
  if (given !== undefined) return parseMessages(given, 'user');
  const listed = events.flatMap(({ name, attributes }) => {
    const role = /^gen_ai\.(system|user|assistant|tool)\.message$/.exec(name)?.[1];
    return role ? toMessage({ ...Object.fromEntries(attributes), role }, role) : [];
  });
  return listed.length > 0 ? listed : numbered(attributes, 'gen_ai.prompt', 'user');
}

/** The system prompt, if it came apart from the messages: a text, or a list of parts. */
export function instructionsOf({ attributes }: OtlpRecord): Message | undefined {
  const given = attributes.get('gen_ai.system_instructions');
  return given == null ? undefined : toMessage({ parts: structured(given) }, 'system');
}

/** The model's first choice. */
export function outputOf({ attributes, events }: OtlpRecord): Message | undefined {
  const given = [
    attributes.get('gen_ai.output.messages'),
    attributes.get('gen_ai.completion'),
    ...events.map((event) => event.attributes.get('gen_ai.output.messages')),
    ...events.map((event) => event.attributes.get('gen_ai.completion')),
    events.find(({ name }) => name === 'gen_ai.choice')?.attributes.get('message'),
  ].find((messages) => messages != null);
  return given === undefined
    ? numbered(attributes, 'gen_ai.completion', 'assistant')[0]
    : parseMessages(given, 'assistant')[0];
}

/** Span attributes cannot nest in most SDKs, so a structure comes as JSON text. */
export function structured(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*(\[\s*[{\]]|\{\s*")/.test(value)) return value;
  checkJson(value);
  // It is undefined if it was cut off at the sender's limit on an attribute's length.
  return jsonOf(value);
}

function parseMessages(given: unknown, role: string): Message[] {
  const messages = structured(given) ?? [];
  return (Array.isArray(messages) ? messages : [messages]).map((each) => toMessage(each, role));
}

/** `gen_ai.prompt.0.role`, `gen_ai.prompt.0.content` and so on. */
function numbered(attributes: Attributes, prefix: string, role: string): Message[] {
  const messages: Message[] = [];
  for (;;) {
    const field = (name: string) => textOf(attributes, `${prefix}.${messages.length}.${name}`);
    if ((field('role') ?? field('content')) === undefined) return messages;
    const callsTools = field('tool_calls.0.name') !== undefined;
    messages.push({
      role: field('role') ?? role,
      text: field('content') ?? '',
      callsTools,
      isOnlyText: !callsTools,
    });
  }
}

function toMessage(message: unknown, role: string): Message {
  const fields = isObject(message) ? message : { content: message };
  const content = fields.parts ?? fields.content;
  const parts: unknown[] = Array.isArray(content) ? content : [content];
  const texts = parts.flatMap((part) => {
    const text = isObject(part) && part.type === 'text' ? (part.content ?? part.text) : part;
    return typeof text === 'string' ? text : [];
  });
  const calls = structured(fields.tool_calls);
  const callsTools =
    (Array.isArray(calls) && calls.length > 0) ||
    parts.some((part) => isObject(part) && (part.type === 'tool_call' || part.type === 'tool_use'));
  return {
    role: typeof fields.role === 'string' ? fields.role.toLowerCase() : role,
    text: texts.join('\n'),
    callsTools,
    isOnlyText: !callsTools && texts.length === parts.length,
  };
}
