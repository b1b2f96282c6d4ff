import type { Message } from '../model/sampling/messages.js';
import type { Row } from './layouts.js';

/**
 * Hugging Face's `datasets` types a column by the first 10 MB of a file: as free JSON if its shape
 * varies there, and otherwise as that one shape, which a later tool call then breaks. So the few
 * rows that show each kind of variation must come first.
 */
export class Shapes {
  private readonly seen = new Map<string, Set<string>>();

  /** Whether the row gives some part of a column its first or second shape. */
  isTelling({ prompt, answers }: Row): boolean {
    const columns = [
      typeof prompt === 'string' ? [] : prompt,
      ...answers.map((answer) => [answer]),
    ];
    let isTelling = false;
    for (const [column, messages] of columns.entries()) {
      for (const [part, shape] of messages.flatMap(shapesOf)) {
        const place = `${column} ${part}`;
        const shapes = this.seen.get(place) ?? new Set();
        if (shapes.size === 2 || shapes.has(shape)) continue;
        this.seen.set(place, shapes.add(shape));
        isTelling = true;
      }
    }
    return isTelling;
  }
}

function shapesOf(message: Message): [part: string, shape: string][] {
  const typeOf = (_: string, value: unknown): unknown =>
    typeof value === 'object' ? value : typeof value;
  return [
    ['message', Object.keys(message).join()],
    ...(message.tool_calls ?? []).flatMap((call): [string, string][] => [
      ['call', Object.keys(call).join()],
      ['arguments', JSON.stringify(call.function.arguments, typeOf)],
    ]),
  ];
}
