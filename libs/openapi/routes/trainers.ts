import { z } from 'zod';
import { failureRequest, publishRequest } from '../../publishing/requests.js';
import { bodyOf, gives, type Routes } from '../route.js';
import { arrayOf, described, integer, named, object, string } from '../shapes.js';

const bytes = { ...string, format: 'binary' };
const down = 'The log or the artifact store is down. Send the same request again.';
const lost = 'The store has lost or damaged it.';
const closed = 'The batch has another answer, timed out, is not external, or training is halted';

export const trainers: Routes = {
  'GET /v1/policies/{name}/batches/{batch_id}': {
    id: 'getBatch',
    summary: 'Download a sealed batch',
    replies: {
      200: { means: 'The Parquet file.', content: { 'application/vnd.apache.parquet': bytes } },
      404: 'The policy has no such batch.',
      410: lost,
      503: down,
    },
  },
  'GET /v1/policies/{name}/checkpoints/{checkpoint}/files': {
    id: 'listCheckpointFiles',
    summary: "List a published checkpoint's files",
    replies: {
      200: gives(
        'In order of name.',
        object({ files: arrayOf(object({ name: string, bytes: integer })) }),
      ),
      404: 'The policy has published no such checkpoint.',
      410: lost,
      503: down,
    },
  },
  'GET /v1/policies/{name}/checkpoints/{checkpoint}/files/{file}': {
    id: 'getCheckpointFile',
    summary: 'Download one file of a published checkpoint',
    replies: {
      200: { means: 'The file.', content: { 'application/octet-stream': bytes } },
      404: 'There is no such checkpoint or file.',
      410: lost,
      503: down,
    },
  },
  'POST /v1/policies/{name}/batches/{batch_id}/upload': {
    id: 'uploadCheckpoint',
    summary: 'Store the files of the checkpoint that was trained on a batch',
    query: {
      file: described('`NAME:BYTES` of each file, in order of name.', arrayOf(string)),
      content_hash: described('The SHA-256 of the body.', string),
    },
    body: { 'application/octet-stream': described('The files, end to end.', bytes) },
    replies: {
      200: gives('They are durable. Publish these.', object({ uri: string, content_hash: string })),
      400: 'A parameter is not valid, or the body does not match them. Nothing was stored.',
      404: 'The policy has no such batch.',
      409: `${closed}.`,
      413: 'The files are over 16 GiB.',
      503: down,
    },
  },
  'POST /v1/checkpoints': {
    id: 'answerBatch',
    summary: 'Answer a batch: publish its checkpoint, or report that training failed',
    body: bodyOf(z.union([publishRequest, failureRequest])),
    replies: {
      200: gives("It is the batch's answer, by this request or an earlier copy.", {
        oneOf: [named('CheckpointPublished'), named('TrainingFailed')],
      }),
      400: 'The body is not valid, or the artifact is missing or refused. The batch stays open.',
      404: 'The policy has no such batch.',
      409: `${closed}; or the parent is stale.`,
      503: down,
    },
  },
};
