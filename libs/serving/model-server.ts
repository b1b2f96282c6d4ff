import type { Dispatcher } from 'undici';
import { describeError, InputError } from '../errors/errors.js';
import { merged } from '../memory/merged.js';
import type { KnownModel } from '../model/identity.js';
import type { Inference } from '../records/types.js';
import { BASE } from '../release/release.js';
import { configuredOf } from '../scopes/names.js';
import type { Answer } from './answer.js';
import type { Dialect } from './dialects/dialect.js';
import { openai } from './dialects/openai.js';
import { discover, listModels, type Served } from './discover.js';
import { Endpoint, Refusal } from './endpoint.js';
import type { ModelSettings } from './settings.js';
import type { Body, Call } from './wire.js';

/** A call whose reply has begun. */
export interface Started {
  response: Dispatcher.ResponseData;
  logprobsMode: Inference['logprobs_mode'];
  /** The request as the server got it. */
  sent: Body;
  /** Adds to the answer the tokens that its reply lacked, as far as they can be had. */
  finish: (answer: Answer) => Promise<void>;
}

/** A client of a model server, in whichever dialect that speaks. */
export class ModelServer {
  readonly endpoint: Endpoint;
  private served: Promise<Served> | null = null;
  private lastKnown: Served | undefined;

  constructor(
    readonly url: string,
    /** The base model that it serves, if its files are known. */
    readonly model: KnownModel | null,
    private readonly settings: ModelSettings,
  ) {
    this.endpoint = new Endpoint(url, settings);
  }

  /** The base model's name, as far as it is known yet. */
  get name(): string | undefined {
    return this.settings.name ?? this.model?.name ?? this.lastKnown?.models[0];
  }

  /** Asked once, and again after a failure: the server may have come back as another. */
  describe(): Promise<Served> {
    return (this.served ??= discover(this.endpoint, this.settings.dialect).then(
      (served) => (this.lastKnown = served),
      (error: unknown) => {
        this.served = null;
        throw error;
      },
    ));
  }

  /** What to put in a request's `model`. A server of several may have one named as the policy is. */
  nameOf(adapter: string, policy = 'default'): string {
    if (!this.served) this.describe().catch(() => undefined);
    const { dialect, models } = this.lastKnown ?? {};
    const configured = configuredOf(policy);
    const isOwn = !this.settings.name && !this.model && models?.includes(configured);
    const base = isOwn ? configured : (this.name ?? configured);
    return adapter === BASE ? base : (dialect?.adapters?.select(base, adapter) ?? adapter);
  }

  /** Sends a call, asking for its tokens too. A server that refuses that gets the call as it is. */
  async start(served: Served, call: Call, signal?: AbortSignal): Promise<Started> {
    const { dialect, onTrial } = served;
    // With `echo`, vLLM answers a request for token ids with another text.
    const asked = call.body.echo ? {} : dialect.ask(call);
    const prompts = dialect.readPrompts?.(this.endpoint, call).catch(() => []);
    let sent = merged(call.body, asked);
    let response = await this.post(call, sent, signal);
    // A failure may have had another cause, so it ends no trial.
    const isTest = !call.body.echo && response.statusCode !== 500;
    if (onTrial && [400, 422, 500, 501].includes(response.statusCode)) {
      await response.body.dump();
      sent = call.body;
      response = await this.post(call, sent, signal);
    }
    const finish = async (answer: Answer): Promise<void> => {
      if (isTest) settle(served, answer);
      for (const drawn of answer.choices) {
        const prompt = Math.floor(drawn.index / Number(call.body.n ?? 1));
        drawn.promptTokens ??= (await prompts)?.[prompt] ?? null;
      }
      const endings = answer.choices.map(async (drawn) =>
        dialect.addEnding?.(this.endpoint, { ...call, body: sent }, drawn),
      );
      await Promise.allSettled(endings);
    };
    const logprobsMode = dialect.logprobsMode(sent, this.settings.logprobs_mode);
    return { response, sent, logprobsMode, finish };
  }

  async loadedNames(): Promise<string[]> {
    return (await listModels(this.endpoint)).map(({ id }) => id);
  }

  /** Throws an `InputError` when the server refuses the adapter itself. */
  async load(lora_name: string, lora_path: string): Promise<void> {
    const { load } = await this.adapterRoutes();
    await this.endpoint.text(load, { lora_name, lora_path }).catch(async (error: unknown) => {
      const status = error instanceof Refusal ? error.status : null;
      // Another controller may have loaded it first.
      if (status === 400 && (await this.loadedNames()).includes(lora_name)) return;
      const message = `the model server did not load ${lora_name}: ${describeError(error)}`;
      if (status === 400 || status === 404) throw new InputError(message);
      throw new Error(message, { cause: error });
    });
  }

  async unload(lora_name: string): Promise<void> {
    const { unload } = await this.adapterRoutes();
    await this.endpoint.text(unload, { lora_name }).catch(async (cause: unknown) => {
      if (cause instanceof Refusal && !(await this.loadedNames()).includes(lora_name)) return;
      throw new Error(`the model server did not unload ${lora_name}`, { cause });
    });
  }

  close(): Promise<void> {
    return this.endpoint.close();
  }

  private async post(
    { api }: Call,
    body: Body,
    signal?: AbortSignal,
  ): Promise<Dispatcher.ResponseData> {
    try {
      const response = await this.endpoint.send(`/v1/${api}`, body, signal);
      if (response.statusCode === 404) this.served = null;
      return response;
    } catch (error) {
      if (!signal?.aborted) this.served = null;
      throw error;
    }
  }

  /** Throws an `InputError` if it has none. */
  async adapterRoutes(): Promise<NonNullable<Dialect['adapters']>> {
    const { name, adapters } = (await this.describe()).dialect;
    if (adapters) return adapters;
    throw new InputError(`a server of the ${name} dialect loads no adapter while it runs`);
  }
}

/** Ends the trial of an unknown server, by the first answer that shows whether it gives tokens. */
function settle(served: Served, { choices, isWhole }: Answer): void {
  const gaveTokens = choices.some(({ tokens }) => tokens.length > 0);
  const spoke = choices.some(({ text, toolCalls }) => text !== '' || toolCalls.size > 0);
  if (!served.onTrial || !(gaveTokens || (spoke && isWhole))) return;
  served.onTrial = false;
  if (!gaveTokens) served.dialect = openai;
}
