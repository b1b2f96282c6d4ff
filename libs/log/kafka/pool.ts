import { Connection, type Security } from './connection.js';
import { isTransient } from './failures.js';
import type { Node, Request } from './requests.js';

const MAX_IDLE_PER_BROKER = 32;

/**
 * Gives each request a connection to itself. A broker serves one request of a connection at a time,
 * so on a shared one a long poll would hold up a heartbeat.
 */
export class Pool {
  private readonly idle = new Map<string, Connection[]>();
  private readonly busy = new Set<Connection>();

  constructor(private readonly security: Security) {}

  async send<R>(
    node: Node,
    request: Request<R>,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<R> {
    signal?.throwIfAborted();
    const address = `${node.host}:${node.port}`;
    const connection = this.takeIdle(address) ?? new Connection(node, this.security);
    const abandon = (): void => connection.close('the request was abandoned');
    const timer = setTimeout(() => {
      connection.close(`no answer to ${request.request.apiName} in time`);
      // Whatever silenced this one has probably silenced the others.
      for (const other of this.idle.get(address) ?? []) other.close('it may be stale');
    }, timeoutMs);
    signal?.addEventListener('abort', abandon);
    this.busy.add(connection);
    try {
      return await connection.send(request);
    } catch (error) {
      // Unless the broker only said "not yet", the connection may be half authenticated.
      if (!isTransient(error)) connection.close('a request failed');
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abandon);
      this.busy.delete(connection);
      this.keepIdle(address, connection);
    }
  }

  close(): void {
    for (const connection of [...this.busy, ...[...this.idle.values()].flat()]) {
      connection.close('the log was closed');
    }
  }

  private takeIdle(address: string): Connection | undefined {
    const open = (this.idle.get(address) ?? []).filter(({ isClosed }) => !isClosed);
    this.idle.set(address, open);
    return open.pop();
  }

  private keepIdle(address: string, connection: Connection): void {
    const idle = this.idle.get(address)!;
    if (idle.length < MAX_IDLE_PER_BROKER) idle.push(connection);
    else connection.close('it is one too many');
  }
}
