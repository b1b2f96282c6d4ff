// The child process that holds the embedded ClickHouse engine. It answers the part of
// ClickHouse's HTTP interface that `@clickhouse/client` uses, for a caller that has its password.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Session } from 'chdb';
import { describeError } from '../errors/errors.js';
import { serve } from '../processes/worker.js';
import { literal } from './literal.js';

const INSERT_WITH_BODY = /^\s*INSERT INTO (\w+) FORMAT (\w+)\s*$/i;

async function execute(folder: string, request: IncomingMessage): Promise<Uint8Array> {
  const search = new URL(request.url ?? '/', 'http://localhost').searchParams;
  const { query = '', database, query_id, default_format, ...rest } = Object.fromEntries(search);
  const options = Object.entries(rest);
  const isParameter = ([name]: [string, string]): boolean => name.startsWith('param_');

  // Settings stick to a connection, so each request has its own. They cost under a millisecond.
  const connectionArgs = options.filter((o) => !isParameter(o)).map(([k, v]) => `--${k}=${v}`);
  const session = new Session(join(folder, 'engine'), { connectionArgs });
  const run = async (sql: string): Promise<Uint8Array> =>
    (await session.queryAsync(sql, { format: default_format ?? 'TabSeparated' })).bytes();
  const upload = join(folder, 'uploads', randomUUID());
  try {
    if (database) await run(`USE \`${database}\``);
    for (const [name, value] of options.filter(isParameter)) {
      await run(`SET ${name} = ${literal(value)}`);
    }
    const [, table, format] = INSERT_WITH_BODY.exec(query) ?? [];
    if (!table || !format) return await run(query + (await text(request)));
    // A statement is a C string to chdb, so binary data has to come from a file.
    await pipeline(request, createWriteStream(upload));
    return await run(
      `INSERT INTO ${table} SELECT * FROM file(${literal(upload)}, ${format}) ` +
        'SETTINGS use_structure_from_insertion_table_in_table_functions = 1',
    );
  } finally {
    session.close();
    await rm(upload, { force: true });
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

const methods = {
  /** Returns the address at which it answers. */
  async open({ folder, port, username, password }: EndpointOptions): Promise<string> {
    anchor = new Session(join(folder, 'engine'));
    await rm(join(folder, 'uploads'), { recursive: true, force: true });
    await mkdir(join(folder, 'uploads'));

    const authorization = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
    const answer = (request: IncomingMessage, response: ServerResponse): void => {
      if (request.headers.authorization !== authorization)
        response.writeHead(403).end('the username or password is wrong');
      else {
        execute(folder, request).then(
          (result) => response.end(result),
          (error: unknown) => response.writeHead(500).end(describeError(error)),
        );
      }
    };
    // Query parameters travel in the URL, and ClickHouse allows that a megabyte.
    const server = createServer({ maxHeaderSize: 1 << 20, keepAliveTimeout: 60_000 }, answer);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  },

  close(): void {
    anchor?.close();
  },
};

export type ChdbEndpoint = typeof methods;

serve(methods);
