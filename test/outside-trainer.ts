import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import type { Artifact } from '../libs/artifacts/artifacts.js';
import { writeAdapter } from '../libs/model/adapter.js';
import { identifyModel } from '../libs/model/identity.js';
import { openModel } from '../libs/model/model.js';
import type { BatchSealed } from '../libs/records/types.js';
import type { ReleaseEvent } from '../libs/release/release.js';
import { eventually } from './eventually.js';
import { randomAdapter, TINY_CODE } from './model-fixtures.js';
import { scratchFolder } from './scratch.js';

export type Files = Record<string, Buffer>;

export const sha256 = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

export const filesOf = (folder: string): Files =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));

/** An adapter of the shipped model. Each key gives another. */
export async function adapterFiles(key: string): Promise<Files> {
  const [folder, model] = [scratchFolder(), await openModel(TINY_CODE)];
  await writeAdapter(folder, randomAdapter(model, key, 0.01), model);
  return filesOf(folder);
}

export async function replyOf(request: Promise<Response>): Promise<[number, unknown]> {
  const response = await request;
  const body = (await response.json()) as { error?: { message: string } };
  return [response.status, body.error?.message ?? body];
}

/** The calls of docs/trainers.md, for one policy through one gateway. */
export function outsideTrainer(url: string, policy: string) {
  const route = `${url}/v1/policies/${policy}`;
  const trainer = {
    route,
    async events(): Promise<ReleaseEvent[]> {
      const response = await fetch(`${url}/v1/checkpoints?policy=${policy}`);
      return ((await response.json()) as { records: ReleaseEvent[] }).records;
    },
    /** Waits for the nth event of a type. */
    event: <T extends ReleaseEvent['type']>(type: T, nth = 1) =>
      eventually(async () => {
        const event = (await trainer.events()).filter((one) => one.type === type)[nth - 1];
        expect(event).toBeDefined();
        return event as Extract<ReleaseEvent, { type: T }>;
      }),
    uploadRequest({ batch_id }: BatchSealed, files: Files) {
      const names = Object.keys(files).sort();
      const body = Buffer.concat(names.map((name) => files[name]!));
      const query = new URLSearchParams({ content_hash: sha256(body) });
      for (const name of names) query.append('file', `${name}:${files[name]!.length}`);
      return { address: `${route}/batches/${batch_id}/upload?${query.toString()}`, body };
    },
    upload(batch: BatchSealed, files: Files) {
      const { address, body } = trainer.uploadRequest(batch, files);
      return replyOf(fetch(address, { method: 'POST', body }));
    },
    /** Uploads the files, and gives the request that would publish them. */
    async prepare(batch: BatchSealed, files: Files) {
      const [status, artifact] = await trainer.upload(batch, files);
      expect([status, artifact]).toEqual([200, expect.anything()]);
      const { name, revision, tokenizer_hash } = await identifyModel(TINY_CODE);
      return {
        ...{ policy, batch_id: batch.batch_id, parent: batch.parent, kind: 'lora', kl: 0.01 },
        ...{ base_model: name, base_revision: revision, tokenizer_hash },
        ...(artifact as Artifact),
      };
    },
    answer: (body: object) =>
      replyOf(fetch(`${url}/v1/checkpoints`, { method: 'POST', body: JSON.stringify(body) })),
  };
  return trainer;
}
