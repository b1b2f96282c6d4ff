import { expect, it } from '@jest/globals';
import { startChatServer, type ChatReply } from '../../test/chat-server.js';
import { followUpSettings } from '../follow-ups/settings.js';
import { judgeSettings } from '../judge/settings.js';
import { checkClassifier, checkJudge } from './follow-ups.js';

it.each<[ChatReply, string, string]>([
  ['{"dissatisfied": 0.9}', 'ok', 'answers in the form'],
  ['Let me see.', 'error', 'with no verdict'],
  [{ status: 401 }, 'error', 'check judge.api_key'],
])('a judge that answers %j is %s', async (reply, level, words) => {
  const server = await startChatServer(() => reply);
  const findings = await checkJudge(judgeSettings.parse({ url: server.url, model: 'm' }));
  await server.stop();
  expect(findings).toEqual([{ level, subject: 'judge', message: expect.stringContaining(words) }]);
});

// This suite is offline, and its cache of models is empty.
it.each([
  ['small', 'ok', /^scored by the small model/],
  ['auto', 'ok', /small model.*since HF_HUB_OFFLINE is set/],
  ['encoder', 'error', /they wait for the encoder.*model\.onnx is missing/],
])('the classifier %s is %s without its files', (classifier, level, words) => {
  expect(checkClassifier(followUpSettings.parse({ classifier }))).toMatchObject([
    { level, message: expect.stringMatching(words) },
  ]);
});
