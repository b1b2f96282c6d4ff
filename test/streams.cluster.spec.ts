import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startKafka, type LocalKafka } from '../infra/kafka/local-kafka.js';
import type { RewardWithTokens } from '../libs/streams/served.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { carryLongestTexts, carryMillionTokens, carryMostTokens } from './largest-event.js';
import { onRequest } from './long.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

interface Answer {
  records: RewardWithTokens[];
  cursor: string;
}

describe('GET /v1/rewards on Kafka', () => {
  let kafka: LocalKafka;
  let pipeline: RunningPipeline;

  /** A 503 may be sent again as it was. */
  const get = (query: string): Promise<Answer> =>
    eventually(async () => {
      const response = await fetch(`${pipeline.url}/v1/rewards?${query}`);
      expect(response.status).toBe(200);
      return (await response.json()) as Answer;
    });

  beforeAll(async () => {
    kafka = await startKafka({ folder: scratchFolder() });
    pipeline = await runPipeline({
      log: { partitions: 3, kafka: { brokers: kafka.brokers } },
      follow_ups: { classifier: 'small' },
    });
  });

  afterAll(async () => {
    await pipeline.stop();
    await kafka.stop('SIGKILL');
  });

  it('gives each reward once, with its tokens, across transaction markers', async () => {
    const sent: number[] = [];
    const seen: number[] = [];
    let cursor = '';
    for (let round = 0; round < 4; round++) {
      const numbers = Array.from({ length: 10 }, (_, index) => 10 * round + index);
      sent.push(...numbers);
      await pipeline.client.send(
        numbers.flatMap((n) => completion(`e${n}`, 'accepted', { prompt_tokens: [n] })),
      );
      while (seen.length < sent.length) {
        const page = await get(`cursor=${cursor}&limit=3&wait=60&include=tokens`);
        expect(page.records).not.toEqual([]);
        seen.push(...page.records.map(({ inferences }) => inferences![0]!.prompt_tokens[0]!));
        cursor = page.cursor;
      }
    }
    expect(seen.sort((a, b) => a - b)).toEqual(sent);
    expect(await get(`cursor=${cursor}`)).toMatchObject({ records: [], more: false });
  });

  it('gives a million tokens and logprobs, as every other reader does', () =>
    carryMillionTokens(pipeline.client));
  onRequest('follows the most tokens', () => carryMostTokens(pipeline.client));
  onRequest('follows the longest texts', () => carryLongestTexts(pipeline.client));
});
