import { expect, it } from '@jest/globals';
import { loadConfig } from '../config/load.js';
import { checkDevice } from './device.js';

// The children then see no GPU, even on a machine that has one.
process.env.CUDA_VISIBLE_DEVICES = '-1';

const check = (model: object) => checkDevice(loadConfig({ flags: { model } }));

it.each(['onnx', 'tfjs'])('reports the CPU as the device of %s without a GPU', async (engine) => {
  expect(await check({ engine })).toEqual({
    level: 'ok',
    subject: 'model device',
    message: `the ${engine} engine runs on cpu here`,
  });
});

it.each(['onnx', 'tfjs'])('says why %s cannot use CUDA, and what to do', async (engine) => {
  expect(await check({ engine, device: 'cuda' })).toMatchObject({
    level: 'error',
    message: expect.stringMatching(
      /^model.device is cuda, but .+; .+, or set model.device to auto/s,
    ),
  });
});
