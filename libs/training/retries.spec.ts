import { expect, it } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { InputError } from '../errors/errors.js';
import type { TrainingJob } from './job.js';
import { trainWithRetries } from './retries.js';

it.each([
  ['a process that keeps dying', new Error('the training process ended (SIGKILL)'), 3, true],
  ['a batch at fault', new InputError('the batch has no usable row'), 1, true],
  ['a full disk', new Error('ENOSPC: no space left on device, write'), 1, false],
])('after %s, gives up the batch or keeps it', async (_, fault, attempts, isGivenUp) => {
  let made = 0;
  const train = () => {
    made++;
    return Promise.reject(fault);
  };
  const job = { outDir: scratchFolder() } as TrainingJob;
  const result = trainWithRetries(job, new AbortController().signal, () => undefined, train);
  await expect(result).rejects.toThrow(fault.message);
  const error: unknown = await result.catch((thrown: unknown) => thrown);
  expect([made, error instanceof InputError]).toEqual([attempts, isGivenUp]);
});
