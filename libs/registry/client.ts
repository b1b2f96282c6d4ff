import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import type avro from 'avsc';
import { describeError } from '../errors/errors.js';
import type { Schema } from '../records/schemas.js';
import type { RegistrySettings } from './settings.js';
import { subjectOf } from './subjects.js';

/** Short, since a consumer waits for the answer and must not be taken for dead meanwhile. */
const TIMEOUT_MS = 5000;

const LARGEST_ID = 2 ** 31 - 1;

/** The client's REST calls, which it keeps private. */
interface Api {
  Subject: Record<'all' | 'register', (request?: object) => Promise<{ data(): unknown }>>;
}

const NO_REGISTRY = "the answer is not a registry's; check registry.url";

class NoAnswer extends Error {}

/** The questions that onpolicy asks of a registry. Each is bounded in time, and none is cached. */
export class RegistryClient {
  constructor(
    private readonly settings: RegistrySettings,
    private readonly timeoutMs = TIMEOUT_MS,
  ) {}

  /** Tells a wrong URL from an empty registry: both answer a look-up with a 404. */
  checkReachable(): Promise<void> {
    return this.ask('list the subjects', async (client) => {
      if (!Array.isArray((await apiOf(client).Subject.all()).data())) throw new Error(NO_REGISTRY);
    });
  }

  /** The schema's id, if it is registered under its subject. */
  lookUp(schema: Schema): Promise<number | undefined> {
    const text = { type: SchemaType.AVRO, schema: JSON.stringify(schema) } as const;
    return this.ask(`look up ${subjectOf(schema)}`, async (client) => {
      try {
        return checkId(await client.getRegistryIdBySchema(subjectOf(schema), text));
      } catch (error) {
        // The client gives a 404, and nothing else, this name.
        if (nameOf(error) === 'ConfluentSchemaRegistryError') return undefined;
        throw error;
      }
    });
  }

  register(schema: Schema): Promise<number> {
    const request = { subject: subjectOf(schema), body: { schema: JSON.stringify(schema) } };
    return this.ask(`register ${request.subject}`, async (client) => {
      // The client's own `register` sets a subject's compatibility level, or insists on its own.
      const response = await apiOf(client).Subject.register(request);
      return checkId((response.data() as { id?: number }).id);
    });
  }

  /** The Avro type that has this id, or else what is wrong with the id. */
  async typeWithId(id: number): Promise<avro.Type | string> {
    const unknown = `unknown schema id ${id}: take the id from the registry at ${this.settings.url}`;
    if (id > LARGEST_ID) return unknown;
    const notAvro = `schema id ${id} is not a valid Avro schema`;
    return this.ask(`fetch schema id ${id}`, async (client) => {
      try {
        const type = await client.getSchema(id);
        return 'createResolver' in type ? (type as unknown as avro.Type) : notAvro;
      } catch (error) {
        if (statusOf(error) === 404) return unknown;
        if (statusOf(error) === 403) return `schema id ${id} is one that onpolicy may not read`;
        if (statusOf(error) === undefined) return `${notAvro}: ${describeError(error)}`;
        throw error;
      }
    });
  }

  private async ask<T>(what: string, question: (client: SchemaRegistry) => Promise<T>): Promise<T> {
    const { url, username, password = '' } = this.settings;
    const stop = new AbortController();
    // A new client each time: one would hand an abandoned request to whoever asks for its id next.
    const client = new SchemaRegistry({
      host: url,
      clientId: 'onpolicy',
      auth: username === undefined ? undefined : { username, password },
      retry: { retries: 0 },
      middlewares: [
        () => ({ prepareRequest: async (next) => (await next()).enhance({ signal: stop.signal }) }),
      ],
    });
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => {
        reject(new NoAnswer(`no answer within ${this.timeoutMs} ms`));
        stop.abort();
      }, this.timeoutMs);
    });
    try {
      return await Promise.race([question(client), deadline]);
    } catch (error) {
      throw new Error(`cannot ${what} in the schema registry at ${url}: ${explain(error)}`, {
        cause: error,
      });
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Whether a failure of this client may pass: a conflict, a fault of the server's, or no answer. */
export function mayPass(error: unknown): boolean {
  const { cause } = error as Error;
  const status = statusOf(cause) ?? 0;
  return status === 409 || status >= 500 || cause instanceof NoAnswer;
}

function checkId(id: unknown): number {
  if (typeof id === 'number') return id;
  throw new Error(NO_REGISTRY);
}

function explain(error: unknown): string {
  const advice: Record<number, string> = {
    401: '; check registry.username and registry.password',
    403: '; grant the right, or have an administrator register schemas/*.avsc',
    404: '; check that registry.url names a Confluent-compatible API',
  };
  return describeError(error) + (advice[statusOf(error) ?? 0] ?? '');
}

const apiOf = (client: SchemaRegistry): Api => (client as unknown as { api: Api }).api;
const statusOf = (error: unknown): number | undefined => (error as { status?: number }).status;
const nameOf = (error: unknown): string => (error as Error).name;
