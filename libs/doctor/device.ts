import type { Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import type { SamplingMethods } from '../model/sampling/worker.js';
import { Worker } from '../processes/worker.js';
import type { Finding } from './finding.js';

/** Starts the engine as the built-in sampler would, but without the model. */
export async function checkDevice({ model, log }: Config): Promise<Finding> {
  const { engine, device } = model;
  const subject = 'model device';
  const worker = new Worker<SamplingMethods>('model', 'libs/model/sampling/worker.js');
  try {
    const found = await worker.call('probe', { engine, device });
    return { level: 'ok', subject, message: `the ${engine} engine runs on ${found} here` };
  } catch (error) {
    // In a cluster, the sampler and the trainer may have other machines than this one.
    return { level: log.kafka ? 'warning' : 'error', subject, message: describeError(error) };
  } finally {
    await worker.stop();
  }
}
