import { proposalRequest } from '../../serving/proposal.js';
import { bodyOf, gives, json, type Route, type Routes } from '../route.js';
import { arrayOf, boolean, described, integer, named, object, string } from '../shapes.js';
import type { Shape } from '../shapes.js';

const NO_POLICY = { 404: 'There is no such policy.' };

/** The bodies are OpenAI's. Only what onpolicy gives a meaning of its own is spelt out. */
const proxied = (id: string, summary: string, input: Record<string, Shape>): Route => ({
  id,
  summary,
  headers: {
    'x-onpolicy-conversation?': string,
    'x-onpolicy-episode?': string,
    'x-onpolicy-user?': described("Default: the body's `user`.", string),
    'x-onpolicy-scope?': string,
    'x-onpolicy-path?': described('The file that is being written, for conventions.', string),
    'x-onpolicy-private?': described('`true` keeps its text and tokens off the log.', string),
  },
  body: json({
    ...object({ model: described('A policy.', string), ...input, 'stream?': boolean }),
    additionalProperties: true,
  }),
  replies: {
    200: {
      means: "OpenAI's reply. Send signals with the conversation and episode in its headers.",
      content: {
        ...json(
          object({ id: string, model: string, choices: arrayOf(object({ index: integer })) }),
        ),
        'text/event-stream': string,
      },
      headers: {
        'x-onpolicy-conversation': string,
        'x-onpolicy-episode': string,
        'x-onpolicy-checkpoint': string,
      },
    },
    ...NO_POLICY,
    503: 'No model is served, or its server failed.',
  },
});

export const serving: Routes = {
  'POST /v1/chat/completions': proxied(
    'createChatCompletion',
    "Answer as OpenAI's Chat Completions API does, and record the inference",
    { messages: arrayOf({ ...object({ role: string }), additionalProperties: true }) },
  ),
  'POST /v1/completions': proxied(
    'createCompletion',
    "Answer as OpenAI's Completions API does, and record the inference",
    { prompt: { oneOf: [string, arrayOf({})] } },
  ),
  'GET /v1/models': {
    id: 'listModels',
    summary: 'List the policies that the proxy serves',
    replies: {
      200: gives('As OpenAI lists models.', object({ data: arrayOf(object({ id: string })) })),
    },
  },
  'GET /v1/models/{name}': {
    id: 'getModel',
    summary: 'Give one policy as a model',
    replies: { 200: gives('As OpenAI gives a model.', object({ id: string })), ...NO_POLICY },
  },
  'POST /v1/policies/{name}/proposals': {
    id: 'propose',
    summary: 'Make a model that is deployed elsewhere a candidate',
    body: bodyOf(proposalRequest),
    replies: {
      200: gives('The proposal is on the log.', named('ModelProposed')),
      400: "The body is not valid, or the name is kept for the pipeline's own checkpoints.",
      ...NO_POLICY,
      409: 'The name has been used, or the mode of the policy is not `release`.',
      503: 'The log is down. The request is safe to send again.',
    },
  },
  'GET /v1/policies/{name}/assignment': {
    id: 'getAssignment',
    summary: 'Say which checkpoint answers a user or a conversation',
    query: { 'user_id?': string, 'conversation_id?': string, 'scope?': string },
    replies: { 200: gives('The assignment.', named('Assignment')), ...NO_POLICY },
  },
  'GET /v1/policies/{name}/split': {
    id: 'getSplit',
    summary: 'Give what is needed to compute assignments locally',
    replies: {
      200: gives('The split, after every checkpoint event so far.', named('Split')),
      ...NO_POLICY,
      503: 'The log is down. Keep the last split.',
    },
  },
};
