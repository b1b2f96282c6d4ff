import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import { checkFit, copiesOf } from '../model/fit.js';
import { obtainModel } from '../model/hub.js';
import { hubIdOf } from '../model/hub/source.js';
import { readLimits } from '../model/identity.js';
import { findFile, weightFiles } from '../model/layout.js';
import { openModel, readConfig } from '../model/model.js';
import { loadTokenizer } from '../model/tokenizer.js';
import type { Finding } from './finding.js';

/** Checks the model as `start` would, but downloads no weights. Throws if it could never be used. */
export async function checkModelFiles(
  config: Config,
): Promise<{ dir: string | null; findings: Finding[] }> {
  const { source, device } = config.model;
  if (!source) return { dir: null, findings: [] };
  const findings: Finding[] = [];
  const report = (level: Finding['level'], message: string): void =>
    void findings.push({ level, subject: 'model files', message });

  const dir = await obtainModel(source, undefined, { weights: false, copies: 0, device });
  const copies = copiesOf(config, ['sampler', 'trainer']);
  await (copies > 0 ? readConfig(dir) : readLimits(dir));
  // In a cluster, the sampler and the trainer may have other machines than this one.
  await checkFit(dir, { copies, device }).catch((error: unknown) =>
    report(config.log.kafka ? 'warning' : 'error', describeError(error)),
  );

  const absent = (await weightFiles(dir)).find((file) => !existsSync(join(dir, file)));
  if (absent && hubIdOf(dir)) {
    report('ok', `its weights are not in ${dir} yet; the services that need them download them`);
  } else if (absent) {
    await findFile(dir, absent).catch((error: unknown) => report('error', describeError(error)));
  } else if (copies > 0) await openModel(dir);
  if (copies > 0) await loadTokenizer(dir);
  return { dir, findings };
}
