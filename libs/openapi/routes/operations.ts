import { gives, type Route, type Routes } from '../route.js';
import { arrayOf, described, integer, nullable, number, object, oneOf, string } from '../shapes.js';

/** The fields of a `Standing`. */
export const standing = {
  candidate: described(
    'Its stage and share are 0 until its canary begins.',
    nullable(
      object({
        checkpoint: string,
        stage: integer,
        stages: nullable(integer),
        share: number,
        deadline: nullable(integer),
      }),
    ),
  ),
  waiting_for: described('In words. Null if the policy is only observed.', nullable(string)),
  holds: arrayOf(object({ kind: oneOf('halted', 'coverage', 'paused'), reason: string })),
  outage: described(
    'The period of the `coverage` hold.',
    nullable(object({ signal: string, arrived_from: integer, arrived_until: integer })),
  ),
};

const text = { 'text/plain': string };
const isOk = gives('It is.', object({ status: oneOf('ok') }));

const format = described('A ClickHouse format, for a query with no FORMAT clause.', string);
const sqlReplies: Route['replies'] = {
  200: { means: 'The result, in the format asked for.', content: text },
  400: { means: 'The query is not valid, not allowed, or over a limit.', content: text },
  503: { means: 'The warehouse is down.', content: text, headers: {} },
};

const policyStatus = object({
  name: string,
  mode: oneOf('observe', 'train', 'release'),
  window_ms: integer,
  live: described('The checkpoint that serves.', string),
  live_url: described(
    'If a proposed model is live. No batch is sealed meanwhile.',
    nullable(string),
  ),
  phase: string,
  batches: integer,
  trainer: oneOf('builtin', 'external'),
  failure: described(
    'Of the last batch that was answered, if that failed or timed out.',
    nullable(object({ batch_id: string, reason: string })),
  ),
  halted: described('Why training is halted, if it is.', nullable(string)),
  ...standing,
  'per_scope?': described(
    'What it learns for each scope. Absent if nothing.',
    arrayOf(oneOf('conventions', 'taste', 'scope_adapters')),
  ),
});

export const operations: Routes = {
  'GET /sql': {
    id: 'getSql',
    summary: 'Run a read-only query, given as a parameter',
    query: { query: string, 'default_format?': format },
    replies: sqlReplies,
  },
  'POST /sql': {
    id: 'postSql',
    summary: 'Run a read-only query, given as the body',
    query: { 'default_format?': format },
    body: text,
    replies: sqlReplies,
  },
  'GET /sql/ping': {
    id: 'pingSql',
    summary: "Answer a ClickHouse client's ping",
    replies: { 200: { means: '`Ok.`', content: text } },
  },
  'GET /v1/status': {
    id: 'getStatus',
    summary: 'Say where each policy stands',
    replies: {
      200: gives(
        'What `onpolicy status` shows.',
        object({
          model: nullable(string),
          policies: arrayOf(policyStatus),
          unrecorded_inferences: integer,
        }),
      ),
    },
  },
  'GET /v1/offsets': {
    id: 'getOffsets',
    summary: 'Say how far each service has read',
    query: { 'group?': string },
    replies: {
      200: gives(
        'One for each group, topic and partition.',
        arrayOf(
          object({
            group: string,
            topic: string,
            partition: integer,
            committed: integer,
            end: integer,
          }),
        ),
      ),
      503: 'The log is down.',
    },
  },
  'GET /v1/doctor': {
    id: 'getDoctor',
    summary: "Check the pipeline's parts",
    replies: {
      200: gives(
        'What `onpolicy doctor` shows.',
        arrayOf(
          object({ level: oneOf('ok', 'warning', 'error'), subject: string, message: string }),
        ),
      ),
    },
  },
  'GET /health': {
    id: 'getHealth',
    summary: 'Say that the process is alive',
    replies: { 200: isOk },
  },
  'GET /ready': {
    id: 'getReady',
    summary: 'Say whether the process can do its work',
    replies: { 200: isOk, 503: 'It cannot.' },
  },
  'GET /metrics': {
    id: 'getMetrics',
    summary: 'Give metrics to Prometheus',
    replies: { 200: { means: "Prometheus's text format.", content: text } },
  },
  'GET /openapi.json': {
    id: 'getOpenApi',
    summary: 'Describe this API',
    replies: { 200: gives('This document.', object({ openapi: string })) },
  },
};
