// A steady load over every way in and out. No conversation, user or scope comes twice.
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { Client } from '../../libs/client/client.js';
import type { EventInput } from '../../libs/events/input.js';
import { seededRandom } from '../../libs/model/random.js';
import { check } from '../bench/benchmark.js';
import { event } from '../bench/event.js';
import { idOf, logprobsOf, tokensOf } from '../bench/tokens.js';
import { paced } from '../bench/traffic/pace.js';

/** What was acknowledged, by policy. Only suggestions have a reward that is known beforehand. */
export type Sent = Record<'ide' | 'tab' | 'default', { episodes: number; reward: number }>;

const SUGGESTIONS_A_REQUEST = 5;
const QUERIES = [
  'SELECT * FROM ledger',
  'SELECT * FROM checkpoint_metrics',
  'SELECT policy, avg(reward) FROM episodes WHERE arrived_at > now() - INTERVAL 1 MINUTE GROUP BY policy',
];

export class Traffic {
  readonly sent: Sent = {
    ide: { episodes: 0, reward: 0 },
    tab: { episodes: 0, reward: 0 },
    default: { episodes: 0, reward: 0 },
  };
  private readonly random = seededRandom('soak');
  private readonly client: Client;
  private queries = 0;

  constructor(private readonly url: string) {
    this.client = new Client(url);
  }

  async run(seconds: number): Promise<void> {
    const rates: [perSecond: number, call: () => Promise<unknown>][] = [
      [4, () => this.events()],
      [1, () => this.completion()],
      [1, () => this.chat()],
      [1, () => this.trace()],
      [0.5, () => this.follow()],
      [0.1, () => this.client.rows(QUERIES[this.queries++ % QUERIES.length]!)],
      [0.2, () => Promise.all([this.client.status(), this.client.offsets('warehouse')])],
    ];
    const runs = rates.map(([perSecond, call]) =>
      paced({ count: seconds * perSecond, perSecond }, async () => {
        await call();
      }),
    );
    await Promise.all(runs).finally(() => this.client.close());
  }

  private async events(): Promise<void> {
    const suggestions = Array.from({ length: SUGGESTIONS_A_REQUEST }, () => {
      const id = idOf(this.random);
      return [this.inference(id, 'ide'), ...this.outcome(id, 'ide')];
    });
    await this.send([...suggestions.flat(), ...this.turn(idOf(this.random))]);
  }

  /** An agent's turn, which its window closes. */
  private turn(id: string): EventInput[] {
    const before = `export const a = '${id}';\n`.repeat(20);
    const after = `${before}export const b = '${idOf(this.random)}';\n`;
    this.sent.default.episodes++;
    return [
      this.inference(id, 'default'),
      event('tool_call', id, { name: 'edit', status: 'ok', input: after }),
      event('edit', id, { path: `${id}.ts` }),
      event('edit_check', id, { edit_id: `${id}-edit`, before, after, current: after }),
      event('follow_up', id, { text: `no, that is wrong, put ${id} back` }),
    ];
  }

  private inference(id: string, policy: string): EventInput {
    return event('inference', id, {
      policy,
      checkpoint: 'base',
      user_id: `user-${id}`,
      scope: `scope-${id}`,
      prompt_tokens: tokensOf(256, this.random),
      completion_tokens: tokensOf(16, this.random),
      logprobs: logprobsOf(16, this.random),
      prompt_text: `// ${id}\n`.repeat(25),
      completion_text: id,
    });
  }

  /** Half of the episodes are closed, and the rest are left to their window. */
  private outcome(id: string, policy: 'ide' | 'tab'): EventInput[] {
    const isAccepted = this.random() < 0.3;
    this.sent[policy].episodes++;
    this.sent[policy].reward += isAccepted ? 0.75 : -0.25;
    const suggestion = event('suggestion', id, { outcome: isAccepted ? 'accepted' : 'rejected' });
    return this.random() < 0.5 ? [suggestion, event('close', id)] : [suggestion];
  }

  private async completion(): Promise<void> {
    const id = idOf(this.random);
    const asked = { model: 'tab', prompt: `const id = '${id.slice(0, 8)}';\n`, max_tokens: 3 };
    await this.client.complete(asked, { user: `user-${id}`, episode: id });
    await this.send(this.outcome(id, 'tab'));
  }

  /** Streamed, and with no header, so that the proxy must remember the conversation. */
  private async chat(): Promise<void> {
    const messages = [{ role: 'user', content: idOf(this.random).slice(0, 13) }];
    const asked = { model: 'default', messages, max_tokens: 3, stream: true };
    await this.post('/v1/chat/completions', asked);
    this.sent.default.episodes++;
  }

  private async trace(): Promise<void> {
    const traceId = idOf(this.random).replaceAll('-', '');
    const attributes = Object.entries({
      'gen_ai.operation.name': 'chat',
      'gen_ai.conversation.id': traceId,
      'gen_ai.request.model': 'base',
    }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
    const spans = [{ traceId, spanId: traceId.slice(16), name: 'chat', attributes }];
    await this.post('/v1/traces', { resourceSpans: [{ scopeSpans: [{ spans }] }] });
    this.sent.default.episodes++;
  }

  /** One reader gets its page, and another leaves while it waits. */
  private async follow(): Promise<void> {
    const leaving = new AbortController();
    const left = this.ask('/v1/checkpoints?from=end&wait=60', { signal: leaving.signal }).catch(
      (error: unknown) => {
        if (!leaving.signal.aborted) throw error;
      },
    );
    const tokens = this.random() < 0.2 ? '&include=tokens' : '';
    const read = Promise.all([this.ask(`/v1/rewards?from=end&wait=5${tokens}`), sleep(500)]);
    await Promise.all([left, read.finally(() => leaving.abort())]);
  }

  private async send(events: EventInput[]): Promise<void> {
    const { rejected } = await this.client.send(events);
    check(rejected.length === 0, JSON.stringify(rejected[0]));
  }

  private post(path: string, json: object): Promise<void> {
    const headers = { 'content-type': 'application/json' };
    return this.ask(path, { method: 'POST', headers, body: JSON.stringify(json) });
  }

  private async ask(path: string, options?: Parameters<typeof request>[1]): Promise<void> {
    const { statusCode, body } = await request(this.url + path, options);
    const text = await body.text();
    check(statusCode === 200, `${path} answered ${statusCode}: ${text}`);
  }
}
