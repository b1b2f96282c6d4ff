import { openArtifacts } from '../artifacts/artifacts.js';
import { artifactSettings, type Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import type { Log } from '../log/log.js';
import { isTrained } from '../release/release.js';
import { Releases } from '../release/releases.js';
import { routableOf } from '../serving/routable.js';
import type { Finding } from './finding.js';

/**
 * Hashes the files of each adapter that can be routed to. A server answers from memory, so nothing
 * else would notice their damage before a restart or the next batch.
 */
export async function checkStoredAdapters(config: Config, log: Log): Promise<Finding[]> {
  const releases = new Releases(log);
  await releases.catchUp();
  const adapters = [...config.policies.values()]
    .flatMap(({ name, mode }) => routableOf(releases.of(name), mode))
    .filter(isTrained)
    .filter(({ kind }) => kind === 'lora');
  const artifacts = await openArtifacts(artifactSettings(config));
  const checks = adapters.map(async (adapter): Promise<Finding> => {
    const subject = `adapter ${adapter.checkpoint}`;
    try {
      await artifacts.get(adapter);
      return { level: 'ok', subject, message: 'its files match their hash' };
    } catch (error) {
      const remedy = 'put its files back from a backup, or roll it back';
      return { level: 'error', subject, message: `${describeError(error)}; ${remedy}` };
    }
  });
  return Promise.all(checks).finally(() => artifacts.close());
}
