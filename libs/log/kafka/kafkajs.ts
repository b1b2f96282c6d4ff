// The one door to kafkajs's internals: its connection (framing, TLS, SASL) and its protocol codecs.
// Its consumer cannot heartbeat in the background, keep a partition through a rebalance or tell the
// end of a partition from a pause. package.json pins the version that these types describe.
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { KafkaJSProtocolError } from 'kafkajs';

/** A request with the reader of its response. `parse` throws the first error code that it finds. */
export interface Exchange<R> {
  request: { apiName: string; encode(): unknown };
  response: { decode(bytes: Buffer): unknown; parse(decoded: never): R | Promise<R> };
}

export interface WireConnection {
  requestQueue: { pending: unknown[]; scheduleCheckPendingRequests(): void };
  connect(): Promise<unknown>;
  send<R>(exchange: Exchange<R>): Promise<R>;
  setVersions(versions: Record<number, { minVersion: number; maxVersion: number }>): void;
  setSupportAuthenticationProtocol(isSupported: boolean): void;
}

interface WireOptions {
  host: string;
  port: number;
  clientId: string;
  sasl?: object;
  logger: object;
  connectionTimeout: number;
  enforceRequestTimeout: boolean;
  socketFactory(options: { onConnect: () => void }): Socket;
}

export interface Decoder {
  readInt16(): number;
  readInt32(): number;
  readInt64(): { toString(): string };
  readString(): string | null;
  readBytes(): Buffer | null;
  readArray<T>(read: () => T): T[];
}

interface Encoder {
  writeInt16(value: number): this;
  writeInt32(value: number): this;
  writeString(value: string | null): this;
  writeBytes(value: Buffer): this;
}

type Requests = Record<
  string,
  { protocol(options: { version: number }): (fields: object) => Exchange<unknown> }
>;

const require = createRequire(import.meta.url);
const internal = (path: string): unknown => require(`kafkajs/src/${path}`);

export const WireConnection = internal('network/connection') as new (
  options: WireOptions,
) => WireConnection;

export const Decoder = internal('protocol/decoder') as new (bytes: Buffer) => Decoder;

export const Encoder = internal('protocol/encoder') as new () => Encoder;

export const { requests } = internal('protocol/requests') as { requests: Requests };

export const { createErrorFromCode } = internal('protocol/error') as {
  createErrorFromCode: (code: number) => KafkaJSProtocolError;
};
