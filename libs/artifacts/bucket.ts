import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { partsOf } from './files.js';
import type { S3Settings } from './settings.js';

const CONNECT_MS = 5000;
/** A transfer may take any time, but may not stand still for longer than this. */
const IDLE_MS = 30_000;

export function s3Client(settings: S3Settings, idleMs = IDLE_MS): S3Client {
  const { access_key_id: accessKeyId, secret_access_key: secretAccessKey } = settings;
  return new S3Client({
    region: settings.region,
    endpoint: settings.endpoint,
    forcePathStyle: settings.force_path_style,
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined,
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: idleMs },
    // Every download is checked against its SHA-256 anyway.
    responseChecksumValidation: 'WHEN_REQUIRED',
  });
}

/** Artifacts as plain objects that any S3 tool can read: a file at its uri, a folder's below it. */
export class Bucket {
  private readonly client: S3Client;
  private readonly closing = new AbortController();

  constructor(
    private readonly settings: S3Settings,
    private readonly idleMs = IDLE_MS,
  ) {
    this.client = s3Client(settings, idleMs);
    // Destroying the client only cuts its sockets, which the SDK would answer by trying again.
    this.client.middlewareStack.add(
      (next) => (request) => {
        this.closing.signal.throwIfAborted();
        return next(request);
      },
      { step: 'deserialize' },
    );
  }

  addressOf(uri: string): string {
    return `s3://${this.settings.bucket}/${this.keyOf(uri)}`;
  }

  async upload(uri: string, path: string): Promise<void> {
    for (const part of await partsOf(path)) {
      const Body = createReadStream(join(path, part));
      const params = { Bucket: this.settings.bucket, Key: this.keyOf(uri, part), Body };
      try {
        await new Upload({ client: this.client, params }).done();
      } catch (cause) {
        throw new Error(`cannot write ${this.addressOf(uri)}`, { cause });
      } finally {
        Body.destroy();
      }
    }
  }

  /** Writes whatever the bucket has of an artifact to `path`, which may be nothing. */
  async download(uri: string, path: string): Promise<void> {
    try {
      for (const part of await this.list(uri)) {
        await this.downloadObject(this.keyOf(uri, part), join(path, part));
      }
    } catch (cause) {
      throw new Error(`cannot read ${this.addressOf(uri)}`, { cause });
    }
  }

  /** Gives whether it held any part of the artifact. */
  async remove(uri: string): Promise<boolean> {
    try {
      const parts = await this.list(uri);
      for (const part of parts) {
        const object = { Bucket: this.settings.bucket, Key: this.keyOf(uri, part) };
        await this.client.send(new DeleteObjectCommand(object));
      }
      return parts.length > 0;
    } catch (cause) {
      throw new Error(`cannot delete ${this.addressOf(uri)}`, { cause });
    }
  }

  async namesIn(folder: string): Promise<string[]> {
    const Prefix = `${this.keyOf(folder)}/`;
    const query = { Bucket: this.settings.bucket, Prefix };
    const names: string[] = [];
    for await (const page of paginateListObjectsV2({ client: this.client }, query)) {
      for (const { Key } of page.Contents ?? [])
        names.push(Key!.slice(Prefix.length).split('/')[0]!);
    }
    return names;
  }

  close(): void {
    this.closing.abort(new Error('the artifact store is closed'));
    this.client.destroy();
  }

  /** The counterpart of `partsOf`. It leaves out keys that would lead out of a flat folder. */
  private async list(uri: string): Promise<string[]> {
    const Prefix = this.keyOf(uri);
    const query = { Bucket: this.settings.bucket, Prefix };
    const parts: string[] = [];
    for await (const page of paginateListObjectsV2({ client: this.client }, query)) {
      for (const { Key } of page.Contents ?? []) {
        if (Key === Prefix) return [''];
        const part = /^\/(?!\.\.?$)([^/\\]+)$/.exec(Key!.slice(Prefix.length))?.[1];
        if (part) parts.push(part);
      }
    }
    return parts;
  }

  private async downloadObject(Key: string, file: string): Promise<void> {
    await mkdir(dirname(file), { recursive: true });
    const reply = await this.client.send(
      new GetObjectCommand({ Bucket: this.settings.bucket, Key }),
    );
    const body = reply.Body as Readable;
    // The SDK's timeouts cannot be relied on once the headers have come.
    const stall = setTimeout(() => body.destroy(new Error('the download stalled')), this.idleMs);
    try {
      const copying = pipeline(body, createWriteStream(file));
      body.on('data', () => stall.refresh());
      await copying;
    } finally {
      clearTimeout(stall);
    }
  }

  private keyOf(uri: string, part = ''): string {
    return [...this.settings.prefix.split('/'), uri, part].filter(Boolean).join('/');
  }
}
