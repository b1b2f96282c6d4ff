import { existsSync } from 'node:fs';
import { describeError } from '../errors/errors.js';
import { cachedPathOf } from '../follow-ups/encoder/download.js';
import { TOKENIZER, WEIGHTS } from '../follow-ups/encoder/identity.js';
import { readModels } from '../follow-ups/model-folder.js';
import type { FollowUpSettings } from '../follow-ups/settings.js';
import { chat } from '../judge/chat.js';
import { promptFor, readVerdict } from '../judge/prompt.js';
import type { JudgeSettings } from '../judge/settings.js';
import { isOffline } from '../model/hub/connection.js';
import type { Finding } from './finding.js';

/** The judge is tried on this, and so is sent nothing of a user's. */
const TRIAL = promptFor({
  text: 'That is wrong.',
  previous_reply: '2 + 2 = 5',
  interrupted: false,
});

export async function checkJudge(settings?: JudgeSettings): Promise<Finding[]> {
  if (!settings) return [];
  const finding = (level: Finding['level'], message: string): Finding[] => [
    { level, subject: 'judge', message: `${settings.model} ${message}` },
  ];
  try {
    const answer = await chat(settings, TRIAL, new AbortController().signal);
    return readVerdict(answer) === null
      ? finding('error', 'answers, but with no verdict; raise judge.max_tokens, or choose another')
      : finding('ok', 'answers in the form that it is asked for');
  } catch (error) {
    return finding('error', describeError(error));
  }
}

/** Says which classifier will score follow-ups. It downloads nothing. */
export function checkClassifier(settings: FollowUpSettings): Finding[] {
  const finding = (level: Finding['level'], message: string): Finding[] => [
    { level, subject: 'follow-ups', message },
  ];
  const { small, encoder } = readModels(settings);
  if (!encoder) return finding('ok', `scored by the small model, ${small.version}`);
  const missing = [WEIGHTS, TOKENIZER].map(cachedPathOf).find((path) => !existsSync(path));
  if (!missing) return finding('ok', `scored by the encoder, ${encoder.version}`);
  if (!isOffline()) {
    return finding('ok', `the first one downloads the encoder, ${WEIGHTS.repository}`);
  }
  const cause = `HF_HUB_OFFLINE is set, and ${missing} is missing`;
  return settings.classifier === 'encoder'
    ? finding('error', `they wait for the encoder: ${cause}`)
    : finding('ok', `scored by the small model, ${small.version}, since ${cause}`);
}
