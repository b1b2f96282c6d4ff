// An inference is read from the log as it is scored, and from the warehouse at any later time. Both
// must give the same features.
import { readTokens, type PackedInference } from '../records/packed-tokens.js';
import { mean } from '../stats/mean.js';
import { confidenceOf, READ, type Candidate } from './features.js';

export function candidateOfEvent(event: PackedInference): Candidate {
  const { completion_text: text, completion_tokens, attributes, logprobs } = event;
  return {
    text,
    tokens: text === null ? firstOf(completion_tokens) : [],
    context: event.prompt_text ?? event.prompt_suffix_text ?? '',
    confidence: confidenceOf(attributes.confidence, logprobs.length > 0 ? mean(logprobs) : null),
  };
}

function firstOf(tokens: PackedInference['completion_tokens']): number[] {
  if (Array.isArray(tokens)) return tokens;
  const first = new Array<number>(Math.min(tokens.length, READ.tokens));
  readTokens(tokens.bytes, 0, first);
  return first;
}

/** Selects a `CandidateRow` from `sent_inferences`. */
export const CANDIDATE_COLUMNS = `
  leftUTF8(completion_text, ${READ.characters}) AS text,
  if(completion_text IS NULL, arraySlice(completion_tokens, 1, ${READ.tokens}), []) AS tokens,
  rightUTF8(coalesce(prompt_text, prompt_suffix_text, ''), ${READ.context}) AS context,
  attributes['confidence'] AS stated,
  if(empty(logprobs), NULL, arrayAvg(logprobs)) AS logprob`;

export interface CandidateRow extends Omit<Candidate, 'confidence'> {
  stated: string;
  logprob: number | null;
}

export function candidateOfRow({
  text,
  tokens,
  context,
  stated,
  logprob,
}: CandidateRow): Candidate {
  return { text, tokens, context, confidence: confidenceOf(stated, logprob) };
}
