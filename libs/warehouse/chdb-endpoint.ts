// The child process that holds the embedded ClickHouse engine. It answers the part of
// ClickHouse's HTTP interface that `@clickhouse/client` uses, for a caller that has its password.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Session } from 'chdb';
import { hashKey, isSameHash } from '../access/keys.js';
import { whyForeign } from '../access/origin.js';
import { shortageAt } from '../disk/space.js';
import { describeError } from '../errors/errors.js';
import { Turnstile } from '../processes/turnstile.js';
import { serve } from '../processes/worker.js';
import { literal } from './literal.js';
import { ENGINE_READERS } from './settings.js';

const INSERT_WITH_BODY = /^\s*INSERT INTO (\w+) FORMAT (\w+)\s*$/i;

/** A query that is killed before it has begun is not found, so it is killed again this often. */
const KILL_INTERVAL_MS = 100;

/**
 * A query heeds its time limit and a kill only between blocks, so it may outlast its caller and its
 * place in the gateway's queue. The one more is for `status`.
 */
const readers = new Turnstile(ENGINE_READERS + 1);

type Options = Partial<Record<string, string>>;

/** Ends a read-only query whose caller has gone, as a server does when it is asked to. */
async function answer(folder: string, request: IncomingMessage, response: ServerResponse) {
  const search = new URL(request.url ?? '/', 'http://localhost').searchParams;
  const { cancel_http_readonly_queries_on_client_close: cancels, ...options } =
    Object.fromEntries(search);
  if (cancels !== '1') return execute(folder, request, options);

  // chdb takes no query id.
  const log_comment = randomUUID();
  const kill = `KILL QUERY WHERE Settings['log_comment'] = '${log_comment}' ASYNC`;
  return readers.run(async () => {
    const watch = setInterval(() => {
      if (response.closed)
        execute(folder, Readable.from([]), { query: kill }).catch(() => undefined);
    }, KILL_INTERVAL_MS);
    return execute(folder, request, { ...options, log_comment }).finally(() =>
      clearInterval(watch),
    );
  });
}

async function execute(folder: string, body: Readable, given: Options): Promise<Uint8Array> {
  const { query = '', database, query_id, default_format, ...rest } = given;
  const options = Object.entries(rest) as [string, string][];
  // A connection that is given a bad value does not say which, and an analyst's may be bad.
  const needsSet = ([name]: [string, string]): boolean =>
    name.startsWith('param_') || !!rest.readonly;

  // Settings stick to a connection, so each request has its own. They cost under a millisecond.
  const connectionArgs = options.filter((o) => !needsSet(o)).map(([k, v]) => `--${k}=${v}`);
  const changes = options.filter(needsSet).map(([name, value]) => `${name} = ${literal(value)}`);
  const session = new Session(join(folder, 'engine'), { connectionArgs });
  const run = async (sql: string): Promise<Uint8Array> =>
    (await session.queryAsync(sql, { format: default_format ?? 'TabSeparated' })).bytes();
  const upload = join(folder, 'uploads', randomUUID());
  try {
    if (database) await run(`USE \`${database}\``);
    if (changes.length > 0) await run(`SET ${changes.join(', ')}`);
    const [, table, format] = INSERT_WITH_BODY.exec(query) ?? [];
    if (!table || !format) return await run(query + (await text(body)));
    // A statement is a C string to chdb, so binary data has to come from a file.
    await spool(body, upload);
    return await run(
      `INSERT INTO ${table} SELECT * FROM file(${literal(upload)}, ${format}) ` +
        'SETTINGS use_structure_from_insertion_table_in_table_functions = 1',
    );
  } finally {
    session.close();
    await rm(upload, { force: true });
  }
}

/** On a full disk it still reads the whole body: a caller that cannot finish sending never hears why. */
async function spool(body: Readable, path: string): Promise<void> {
  const file = body.pipe(createWriteStream(path)).on('error', () => body.resume());
  try {
    await finished(body);
    await finished(file);
  } finally {
    file.destroy();
  }
}

interface EndpointOptions {
  folder: string;
  port: number;
  username: string;
  password: string;
}

/** Keeps the engine up between requests. */
let anchor: Session | undefined;

/** Left alone, it keeps up to 1,000 idle threads after a burst, each with three descriptors. */
const ENGINE_FLAGS = ['--max_thread_pool_free_size=32'];

/** The waits double, and come to 16 s: an engine that is still opening notices only after that. */
const OPEN_TRIES = 7;
const FIRST_RETRY_MS = 250;

/** The engine of a pipeline that was killed holds the folder until it has noticed that. */
async function openEngine(folder: string): Promise<Session> {
  for (let tries = 1; ; tries++) {
    try {
      return new Session(join(folder, 'engine'), { connectionArgs: ENGINE_FLAGS });
    } catch (cause) {
      if (tries < OPEN_TRIES) await sleep(FIRST_RETRY_MS * 2 ** (tries - 1));
      else {
        // chdb prints its reason, and throws the same words whatever that was.
        const guess =
          'it may be in use by a process that this one cannot see, as in another container';
        throw new Error(shortageAt(folder) ?? `${guess}; ClickHouse has printed its reason`, {
          cause,
        });
      }
    }
  }
}

const methods = {
  /** Returns the address at which it answers. */
  async open({ folder, port, username, password }: EndpointOptions): Promise<string> {
    anchor = await openEngine(folder);
    await rm(join(folder, 'uploads'), { recursive: true, force: true });
    await mkdir(join(folder, 'uploads'));

    const expected = hashKey(`Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`);
    const listener = (request: IncomingMessage, response: ServerResponse): void => {
      const isKnown = isSameHash(hashKey(request.headers.authorization ?? ''), expected);
      const refusal = isKnown ? whyForeign(request, true) : 'the username or password is wrong';
      if (refusal) response.writeHead(403).end(refusal);
      else {
        answer(folder, request, response).then(
          (result) => response.end(result),
          (error: unknown) => response.writeHead(500).end(describeError(error)),
        );
      }
    };
    // Query parameters travel in the URL, and ClickHouse allows that a megabyte.
    const server = createServer({ maxHeaderSize: 1 << 20, keepAliveTimeout: 60_000 }, listener);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  },

  close(): void {
    anchor?.close();
  },
};

export type ChdbEndpoint = typeof methods;

serve(methods);
