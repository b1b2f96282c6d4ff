import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

type Files = Map<string, Buffer>;

/** The three routes of the Hugging Face hub that a download uses, for one model. */
export class StandInHub {
  static readonly ID = 'acme/coder';
  readonly requests: IncomingMessage[] = [];
  /** Returns true once it has answered for a file itself. */
  intercept?: (file: string, content: Buffer, reply: ServerResponse) => boolean;
  /** Makes the model gated: anyone may list it, but only this token may read it. */
  token?: string;
  private readonly commits = new Map<string, Files>();
  private main = '';
  private readonly server = createServer((request, reply) => this.answer(request, reply));

  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Makes the folder's files the newest commit. */
  push(dir: string): string {
    this.main = String(this.commits.size + 1).padStart(40, 'a');
    const files = readdirSync(dir).map((name) => [name, readFileSync(join(dir, name))] as const);
    this.commits.set(this.main, new Map(files));
    return this.main;
  }

  get downloaded(): string[] {
    return this.requests.flatMap(({ url }) => /\/resolve\/\w+\/(.+)/.exec(url!)?.[1] ?? []);
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private answer(request: IncomingMessage, reply: ServerResponse): void {
    this.requests.push(request);
    const [, id, route, revision, file] =
      /^(?:\/api\/models)?\/([^/]+\/[^/]+)\/(\w+)\/([^/?]+)\/?([^?]*)/.exec(request.url!) ?? [];
    const sha = revision === 'main' ? this.main : revision!;
    const files = this.commits.get(sha);
    const isBarred =
      Boolean(this.token) && request.headers.authorization !== `Bearer ${this.token}`;
    if (id !== StandInHub.ID) reply.writeHead(401).end();
    else if (!files) reply.writeHead(404, { 'x-error-code': 'RevisionNotFound' }).end();
    else if (route === 'revision') reply.end(JSON.stringify({ id, sha }));
    else if (route === 'tree')
      reply.end(JSON.stringify([...files].map((f) => entryOf(f, isBarred))));
    else if (isBarred) reply.writeHead(401, { 'x-error-code': 'GatedRepo' }).end();
    else if (!this.intercept?.(file!, files.get(file!)!, reply)) {
      const from = Number(/\d+/.exec(request.headers.range ?? '0')![0]);
      reply.writeHead(from > 0 ? 206 : 200).end(files.get(file!)!.subarray(from));
    }
  }
}

function entryOf([path, content]: [string, Buffer], isMasked: boolean): object {
  const size = content.length;
  const oid = createHash('sha1').update(`blob ${size}\0`).update(content).digest('hex');
  const hash = createHash('sha256').update(content).digest('hex');
  const lfs = { oid: isMasked ? '*'.repeat(hash.length) : hash, size };
  return { type: 'file', path, size, oid, ...(path.endsWith('.safetensors') && { lfs }) };
}
