import { randomUUID } from 'node:crypto';
import { seededRandom } from '../../../libs/model/random.js';
import { logprobsOf } from '../tokens.js';
import { TokenText } from './token-text.js';
import type { Totals } from './totals.js';

/** Cursor's 400 million requests a day. */
export const TAB_RATE = 4630;
export const EPISODES_PER_REQUEST = 50;

const PROMPT_TOKENS = 1000;
const COMPLETION_TOKENS = 24;
const USERS = 100_000;
const REWARDS = { accepted: 0.75, rejected: -0.25, not_shown: 0 };

export interface TabEpisode {
  conversation_id: string;
  episode_id: string;
}

/** Completions, each in a conversation of its own, as lines of JSON. It keeps their totals. */
export class TabTraffic {
  readonly sent: Totals = { episodes: 0, reward: 0, tokens: 0 };
  private readonly random = seededRandom('tab');
  private readonly text = new TokenText(this.random);
  private readonly logprobs = Array.from({ length: 50_000 }, () =>
    logprobsOf(COMPLETION_TOKENS, this.random).join(),
  );

  begin(): { episodes: TabEpisode[]; lines: Buffer[] } {
    const episodes = Array.from({ length: EPISODES_PER_REQUEST }, () => ({
      conversation_id: randomUUID(),
      episode_id: randomUUID(),
    }));
    return { episodes, lines: episodes.flatMap((episode) => this.inference(episode)) };
  }

  suggestions(episodes: TabEpisode[]): Buffer {
    return linesOf(episodes, () => {
      const draw = this.random();
      const outcome = draw < 0.2 ? 'accepted' : draw < 0.7 ? 'rejected' : 'not_shown';
      this.sent.reward += REWARDS[outcome];
      return `"type":"suggestion","outcome":"${outcome}"`;
    });
  }

  closes(episodes: TabEpisode[]): Buffer {
    return linesOf(episodes, () => '"type":"close"');
  }

  private inference(episode: TabEpisode): Buffer[] {
    const [prompt, completion] = [this.text.take(PROMPT_TOKENS), this.text.take(COMPLETION_TOKENS)];
    this.sent.episodes++;
    this.sent.tokens += prompt.sum + completion.sum;
    const pick = (count: number): number => Math.floor(this.random() * count);
    const head =
      `{"type":"inference",${identityOf(episode)},"user_id":"user-${pick(USERS)}","policy":"tab",` +
      `"checkpoint":"base","sampling":{"temperature":0.7,"max_tokens":64},"finish_reason":"stop",` +
      `"latency_ms":${80 + pick(200)},"logprobs":[${this.logprobs[pick(this.logprobs.length)]!}],` +
      `"completion_tokens":[${completion.json.toString()}],"prompt_tokens":[`;
    return [Buffer.from(head), prompt.json, END];
  }
}

const END = Buffer.from(']}\n');

const identityOf = ({ conversation_id, episode_id }: TabEpisode): string =>
  `"id":"${randomUUID()}","conversation_id":"${conversation_id}","episode_id":"${episode_id}",` +
  `"at":${Date.now()}`;

const linesOf = (episodes: TabEpisode[], fields: () => string): Buffer =>
  Buffer.from(episodes.map((episode) => `{${fields()},${identityOf(episode)}}\n`).join(''));
