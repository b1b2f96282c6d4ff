import { createReadStream, createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { textEpisodes, type TextEpisode } from './episodes.js';
import { jsonLine } from './json-line.js';
import { labelled, type Thresholds } from './labels.js';
import { layOut, type Layout, type Row, type TextFormat } from './layouts.js';
import type { Reading } from './pages.js';
import { paired } from './pairs.js';
import { Shapes } from './shapes.js';

export interface TextOptions extends Thresholds {
  format: TextFormat;
  /** The least difference in reward within a DPO pair. */
  minMargin: number;
  /** Unset, it is `chat` for SFT and for a file in which any prompt is a chat. */
  style?: 'plain' | 'chat';
  llamaFactory?: boolean;
}

/** What a user should know of a file before training on it. */
export interface Contents {
  layout: Layout | null;
  /** KTO's rows with the label true. */
  desirable_rows: number | null;
  /** Rows whose plain prompt became a user's message. */
  wrapped_rows: number;
}

/**
 * Writes JSON Lines in `folder`. A column must have one type throughout, which is known only after
 * the last row, so the rows are first gathered without a layout.
 */
export async function exportText(
  reading: Reading,
  options: TextOptions,
  folder: string,
  signal?: AbortSignal,
): Promise<{ path: string } & Contents> {
  const { format, llamaFactory } = options;
  const [gathered, path] = [join(folder, 'gathered.jsonl'), join(folder, 'rows.jsonl')];
  const first: Row[] = [];
  let style = options.style ?? (format === 'sft' ? 'chat' : 'plain');
  let [desirable, plain] = [0, 0];

  async function* gather(): AsyncGenerator<string> {
    const shapes = new Shapes();
    for await (const row of rowsOf(reading, options, folder)) {
      if (typeof row.prompt === 'string') plain++;
      else style = 'chat';
      if (row.columns.label) desirable++;
      if (shapes.isTelling(row)) first.push(row);
      else yield `${jsonLine(row)}\n`;
    }
  }
  await pipeline(gather, createWriteStream(gathered), { signal });

  const layout = style === 'chat' && llamaFactory ? 'sharegpt' : style;
  async function* finish(): AsyncGenerator<string> {
    const lineOf = (row: Row): string => `${jsonLine(layOut(row, format, layout), row.rewards)}\n`;
    yield* first.map(lineOf);
    for await (const line of createInterface({ input: createReadStream(gathered) })) {
      yield lineOf(JSON.parse(line) as Row);
    }
  }
  await pipeline(finish, createWriteStream(path), { signal });
  const desirable_rows = format === 'kto' ? desirable : null;
  return { path, layout, desirable_rows, wrapped_rows: layout === 'plain' ? 0 : plain };
}

function rowsOf(reading: Reading, options: TextOptions, folder: string): AsyncIterable<Row> {
  const all = textEpisodes(reading);
  const episodes = options.style === 'plain' ? withoutChats(all) : all;
  return options.format === 'dpo'
    ? paired(episodes, options.minMargin, folder, reading.tally)
    : labelled(episodes, options.format, options, reading.tally);
}

async function* withoutChats(episodes: AsyncIterable<TextEpisode>): AsyncGenerator<TextEpisode> {
  for await (const { peers, examples } of episodes) {
    yield {
      peers,
      examples: examples.map((example) =>
        typeof example === 'string' || typeof example.prompt === 'string' ? example : 'chat_prompt',
      ),
    };
  }
}
