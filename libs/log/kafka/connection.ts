import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import { Unreachable } from './failures.js';
import { WireConnection, type Exchange } from './kafkajs.js';
import { apiVersions, type Node } from './requests.js';
import type { KafkaSettings } from './settings.js';

const CONNECT_TIMEOUT_MS = 5000;
const KEEP_ALIVE_MS = 60_000;

export interface Security {
  tls?: ConnectionOptions;
  sasl?: KafkaSettings['sasl'];
}

/** All that kafkajs would log here is also thrown. */
const ignore = (): void => undefined;
const silence = { debug: ignore, warn: ignore, error: ignore, namespace: (): object => silence };

/** One socket to one broker, for one request at a time. It connects once, and never again. */
export class Connection {
  private readonly wire: WireConnection;
  private socket?: Socket;
  private ready?: Promise<void>;
  private failure?: Unreachable;
  private interrupt?: (failure: Unreachable) => void;

  constructor(
    private readonly node: Node,
    private readonly security: Security,
  ) {
    this.wire = new WireConnection({
      ...node,
      clientId: 'onpolicy',
      sasl: security.sasl && { ...security.sasl }, // kafkajs writes into it.
      logger: silence,
      connectionTimeout: 2 * CONNECT_TIMEOUT_MS,
      enforceRequestTimeout: false,
      socketFactory: ({ onConnect }) => this.dial(onConnect),
    });
    // kafkajs checks even an empty queue every millisecond (tulios/kafkajs#1704).
    const queue = this.wire.requestQueue;
    const schedule = queue.scheduleCheckPendingRequests.bind(queue);
    queue.scheduleCheckPendingRequests = () => {
      if (queue.pending.length > 0) schedule();
    };
  }

  get isClosed(): boolean {
    return this.failure !== undefined;
  }

  send<R>(exchange: Exchange<R>): Promise<R> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      this.interrupt = reject;
      this.ready ??= this.greet();
      this.ready.then(() => this.wire.send(exchange)).then(resolve, reject);
    });
  }

  /** Ends the socket at once. The request in flight fails with this reason. */
  close(reason: string): void {
    this.failure ??= new Unreachable(`Kafka at ${this.node.host}:${this.node.port}: ${reason}`);
    this.interrupt?.(this.failure);
    this.socket?.destroy(this.failure);
  }

  private dial(onConnect: () => void): Socket {
    const { node, security } = this;
    const servername = isIP(node.host) ? undefined : node.host;
    const socket = security.tls
      ? connectTls({ ...node, servername, ...security.tls }, onConnect)
      : connect(node, onConnect);
    // These listeners precede kafkajs's own, so every broken socket fails as `Unreachable`.
    socket.on('error', (error: NodeJS.ErrnoException) => {
      this.close(error.message.trim() || String(error.code));
    });
    socket.on('end', () => this.close('the broker closed the connection'));
    this.socket = socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS);
    return socket;
  }

  /** kafkajs authenticates before the first real request, and for that it needs the versions. */
  private async greet(): Promise<void> {
    const timer = setTimeout(() => this.close('no answer to the greeting'), CONNECT_TIMEOUT_MS);
    try {
      await this.wire.connect();
      const { apiVersions: all } = await this.wire.send(apiVersions({}));
      this.wire.setVersions(Object.fromEntries(all.map((range) => [range.apiKey, range])));
      this.wire.setSupportAuthenticationProtocol(true);
    } finally {
      clearTimeout(timer);
    }
  }
}
