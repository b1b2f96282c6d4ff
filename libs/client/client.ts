import { Pool } from 'undici';
import type { z } from 'zod';
import type { Audit } from '../audit/audit.js';
import type { Report, reportRequest } from '../canary/report.js';
import type { markRequest, ScopeConventions } from '../conventions/requests.js';
import type { Filter, Stored } from '../conventions/stored.js';
import type { Finding } from '../doctor/finding.js';
import { describeError, InputError } from '../errors/errors.js';
import type { Receipt } from '../events/body.js';
import type { EventInput } from '../events/input.js';
import type { Forgotten, forgetRequest } from '../forgetting/request.js';
import type { Rescored } from '../history/comparison.js';
import type { Explanation } from '../history/explain.js';
import type { auditRequest, rescoreRequest } from '../history/requests.js';
import { awaitConsumers, GROUPS, type ConsumerOffsets } from '../log/lag.js';
import type { PolicyDetails } from '../operating/details.js';
import type { Exclusion, exclusionRequest } from '../operating/exclusion.js';
import type { Standing } from '../operating/standing.js';
import type { BatchSealed, ModelProposed } from '../records/types.js';
import type { Operation, operatorRequest } from '../release/requests.js';
import type { Mode } from '../release/settings.js';
import type { Cycle } from '../release/release.js';
import type { ScopeAdapters } from '../scopes/overview.js';
import type { Step } from '../scopes/steps.js';
import type { proposalRequest } from '../serving/proposal.js';
import type { Pair, pairsRequest } from '../taste/pairs.js';
import type { TasteReport, tasteRequest } from '../taste/report.js';
import { patiently } from './patience.js';

/** The answer to `GET /v1/status`. */
export interface Status {
  model: string | null;
  policies: (Standing & {
    name: string;
    reward: string;
    mode: Mode;
    window_ms: number;
    min_episodes: number;
    explore_share: number;
    live: string;
    /** If the live checkpoint is a proposed model. No batch is sealed meanwhile. */
    live_url: string | null;
    phase: Cycle['phase'];
    batches: number;
    trainer: BatchSealed['trainer'];
    /** Of the last batch that was answered, if that failed or timed out. */
    failure: { batch_id: string; reason: string } | null;
    /** Why training is halted, if it is. */
    halted: string | null;
    /** What it learns for each scope. Absent if nothing. */
    per_scope?: Step[];
  })[];
  /** Answers that the proxy gave since it started, but could not record. */
  unrecorded_inferences: number;
}

export interface Caller {
  user: string;
  episode: string;
  scope?: string;
}

export interface Completion {
  text: string;
  conversation_id: string;
  episode_id: string;
  checkpoint: string;
}

/** The assistant's message, in OpenAI's form. */
export interface ChatReply {
  content: string | null;
  tool_calls?: { function: { name: string; arguments: string } }[];
}

/** A completion has the one, and a chat the other. */
interface Choice {
  text: string;
  message: ChatReply;
}

interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
}

/** A client of the gateway's public HTTP API. */
export class Client {
  /** Without any password that it was given with, which is never sent. */
  readonly url: string;
  private readonly pool: Pool;
  private readonly prefix: string;

  constructor(
    url: string,
    readonly key?: string,
  ) {
    const parsed = URL.canParse(url) ? new URL(url) : null;
    if (!parsed?.protocol.startsWith('http')) {
      throw new InputError(
        `${url.replace(/^.*@/, '…@')} is not an address such as http://127.0.0.1:4400`,
      );
    }
    this.url = parsed.username || parsed.password ? parsed.origin + parsed.pathname : url;
    // A rescore of a long history answers only when it is done.
    this.pool = new Pool(parsed.origin, { headersTimeout: 6 * 3_600_000 });
    this.prefix = parsed.pathname.replace(/\/$/, '');
  }

  async send(events: EventInput[]): Promise<Receipt> {
    const { body } = await this.request('/v1/events', JSON.stringify(events), {}, [202, 400]);
    return JSON.parse(body.toString()) as Receipt;
  }

  async complete(request: object, caller: Caller): Promise<Completion> {
    const { choice, ...served } = await this.generate('', request, caller);
    return { text: choice.text, ...served };
  }

  async chat(request: object, caller: Caller): Promise<Omit<Completion, 'text'> & ChatReply> {
    const { choice, ...served } = await this.generate('/chat', request, caller);
    return { ...choice.message, ...served };
  }

  /** `format` applies unless the query has a FORMAT clause. */
  async sql(query: string, format: string): Promise<Buffer> {
    return (await this.request(`/sql?default_format=${encodeURIComponent(format)}`, query)).body;
  }

  async rows<Row>(query: string): Promise<Row[]> {
    return (JSON.parse((await this.sql(query, 'JSON')).toString()) as { data: Row[] }).data;
  }

  status(): Promise<Status> {
    return this.get('/v1/status');
  }

  policy(name: string): Promise<PolicyDetails> {
    return this.get(`/v1/policies/${encodeURIComponent(name)}`);
  }

  offsets(group: string): Promise<ConsumerOffsets[]> {
    return this.get(`/v1/offsets?group=${group}`);
  }

  doctor(): Promise<Finding[]> {
    return this.get('/v1/doctor');
  }

  explain(episode_id: string, conversation_id?: string): Promise<Explanation> {
    const query = new URLSearchParams({ episode_id, ...(conversation_id && { conversation_id }) });
    return this.get(`/v1/explain?${query.toString()}`);
  }

  report(policy: string, { since, interval }: z.input<typeof reportRequest> = {}): Promise<Report> {
    const query = new URLSearchParams({
      ...(since !== undefined && { since: String(since) }),
      ...(interval && { interval }),
    });
    return this.get(`/v1/policies/${encodeURIComponent(policy)}/report?${query.toString()}`);
  }

  scopeAdapters(policy: string): Promise<ScopeAdapters> {
    return this.get(`/v1/policies/${encodeURIComponent(policy)}/scope-adapters`);
  }

  async conventions({
    policy,
    scope,
    deleted,
  }: Omit<Filter, 'id'> & { deleted?: boolean } = {}): Promise<ScopeConventions[]> {
    const query = queryOf({ policy, scope, deleted: deleted ? 'true' : undefined });
    return (await this.get<{ scopes: ScopeConventions[] }>(`/v1/conventions?${query}`)).scopes;
  }

  markConvention(
    policy: string,
    id: string,
    request: z.input<typeof markRequest>,
  ): Promise<Stored> {
    const [name, convention] = [policy, id].map(encodeURIComponent);
    return this.post(`/v1/policies/${name}/conventions/${convention}/marks`, request);
  }

  async audit(request: z.input<typeof auditRequest>): Promise<Audit[]> {
    return (await this.post<{ policies: Audit[] }>('/v1/audit', request)).policies;
  }

  async rescore(request: z.input<typeof rescoreRequest>): Promise<Rescored[]> {
    return (await this.post<{ policies: Rescored[] }>('/v1/rescore', request)).policies;
  }

  async taste(request: z.input<typeof tasteRequest> = {}): Promise<TasteReport[]> {
    return (await this.get<{ policies: TasteReport[] }>(`/v1/taste?${queryOf(request)}`)).policies;
  }

  async tastePairs(request: Partial<z.output<typeof pairsRequest>> = {}): Promise<Pair[]> {
    return (await this.get<{ pairs: Pair[] }>(`/v1/taste/pairs?${queryOf(request)}`)).pairs;
  }

  /** Waits for the controller's answer, for `wait` seconds at most. Throws what is refused at once. */
  operate(policy: string, request: z.input<typeof operatorRequest>): Promise<Operation> {
    return this.post(`/v1/policies/${encodeURIComponent(policy)}/requests`, request);
  }

  propose(policy: string, request: z.input<typeof proposalRequest>): Promise<ModelProposed> {
    return this.post(`/v1/policies/${encodeURIComponent(policy)}/proposals`, request);
  }

  exclude(policy: string, request: z.input<typeof exclusionRequest>): Promise<Exclusion> {
    return this.post(`/v1/policies/${encodeURIComponent(policy)}/exclusions`, request);
  }

  forget(request: z.input<typeof forgetRequest>): Promise<Forgotten> {
    return this.post('/v1/forget', request);
  }

  /** Resolves once all that was acknowledged so far has passed each stage, and shows in SQL. */
  async settle(groups = GROUPS, signal?: AbortSignal): Promise<void> {
    for (const group of groups) await awaitConsumers(() => this.offsets(group), signal);
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }

  private async generate(api: '' | '/chat', request: object, { user, episode, scope }: Caller) {
    const { body, headers } = await this.request(`/v1${api}/completions`, JSON.stringify(request), {
      'x-onpolicy-user': user,
      'x-onpolicy-episode': episode,
      ...(scope && { 'x-onpolicy-scope': Buffer.from(scope).toString('latin1') }),
    });
    return {
      choice: (JSON.parse(body.toString()) as { choices: [Choice] }).choices[0],
      conversation_id: String(headers['x-onpolicy-conversation']),
      episode_id: String(headers['x-onpolicy-episode']),
      checkpoint: String(headers['x-onpolicy-checkpoint']),
    };
  }

  private async get<T>(path: string): Promise<T> {
    return JSON.parse((await this.request(path)).body.toString()) as T;
  }

  private async post<T>(path: string, request: object): Promise<T> {
    return JSON.parse((await this.request(path, JSON.stringify(request))).body.toString()) as T;
  }

  private async request(
    path: string,
    body?: string,
    headers: Record<string, string> = {},
    expected = [200],
  ): Promise<Reply> {
    let reply: Reply;
    if (this.key) headers = { ...headers, authorization: `Bearer ${this.key}` };
    try {
      const method = body === undefined ? 'GET' : 'POST';
      reply = await patiently(async () => {
        const response = await this.pool.request({
          path: this.prefix + path,
          method,
          body,
          headers,
        });
        const bytes = Buffer.from(await response.body.arrayBuffer());
        return { status: response.statusCode, headers: response.headers, body: bytes };
      });
    } catch (error) {
      throw new Error(`no pipeline answers at ${this.url} (${describeError(error)})`, {
        cause: error,
      });
    }
    if (expected.includes(reply.status)) return reply;
    const text = messageOf(reply.body.toString());
    if (reply.status === 401) {
      throw new InputError(`${this.url}: ${text}. Give one with --key, or in ONPOLICY_KEY`);
    }
    const isUnknown = reply.status === 404 && /^\/v1\/(taste|explain|policies)/.test(path);
    if ([400, 403, 409].includes(reply.status) || isUnknown) throw new InputError(text);
    throw new Error(`${this.url} answered ${reply.status} to ${path}: ${text.slice(0, 500)}`);
  }
}

function queryOf(request: Record<string, string | number | undefined>): string {
  const given = Object.entries(request).filter(([, value]) => value !== undefined);
  return new URLSearchParams(
    given.map(([name, value]): [string, string] => [name, String(value)]),
  ).toString();
}

/** The gateway's errors are JSON, but those of `/sql` are plain text. */
function messageOf(body: string): string {
  try {
    return (JSON.parse(body) as { error: { message: string } }).error.message.trim();
  } catch {
    return body.trim();
  }
}
