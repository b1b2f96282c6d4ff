import { instructionsOf, type Message } from './messages.js';
import { textOf, type OtlpRecord } from './records.js';

/** In characters. At three bytes each, the event still fits Kafka's default of 1 MB. */
const PROMPT_LIMIT = 256_000;

/**
 * A call's prompt as the proxy records it: a completion's text, or a chat's messages as JSON. Null
 * unless all of it is text, since an export must not pass a part for the whole.
 */
export function promptOf(span: OtlpRecord, input: Message[]): string | null {
  const [first] = input;
  if (!first) return null;
  const instructions = first.role === 'system' ? undefined : instructionsOf(span);
  const messages = instructions ? [instructions, ...input] : input;
  if (!messages.every(({ role, isOnlyText }) => isOnlyText && role !== 'tool')) return null;
  const operation = textOf(span.attributes, 'gen_ai.operation.name', 'llm.request.type') ?? '';
  const prompt =
    /completion$/i.test(operation) && messages.length === 1
      ? first.text
      : JSON.stringify(messages.map(({ role, text }) => ({ role, content: text })));
  return prompt.length <= PROMPT_LIMIT ? prompt : null;
}
