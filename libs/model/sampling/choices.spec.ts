import { expect, it } from '@jest/globals';
import { randomModel } from '../../../test/model-fixtures.js';
import { Choices } from './choices.js';
import { Engine } from './engine.js';

it('draws no further token for any choice once it is cancelled', async () => {
  const choices = new Choices(await Engine.load((await randomModel()).dir), {
    prompt: [1],
    maxTokens: 600,
    sampling: { temperature: 1, topK: 0, topP: 1 },
    seed: 0,
    stop: [],
    topCount: 0,
    choices: 3,
    isStreamed: true,
  });
  expect((await choices.take()).map(({ index }) => index)).toEqual([0, 1, 2]);
  choices.cancel();

  let later = 0;
  const drain = async () => {
    while (later <= 3) later += (await choices.take()).length;
  };
  // The round that was running may still end.
  await expect(drain()).rejects.toThrow('aborted');
});
