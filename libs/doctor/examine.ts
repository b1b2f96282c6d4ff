import { checkArtifacts } from '../artifacts/check.js';
import { artifactSettings, type Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import { withoutSecrets } from '../errors/secrets.js';
import { checkForgettings } from '../forgetting/doctor.js';
import { checkGate } from '../gate/doctor.js';
import { checkHints } from '../hints/doctor.js';
import type { Log } from '../log/log.js';
import { withDeadline } from '../processes/deadline.js';
import { BUILTIN_IDS, byVersion } from '../registry/builtin-ids.js';
import { checkRetention } from '../retention/doctor.js';
import { checkWarehouse } from '../warehouse/checks.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { checkDisks } from './disk.js';
import type { Finding } from './finding.js';
import { checkClassifier, checkJudge } from './follow-ups.js';
import { checkModel } from './model.js';
import { checkStoredAdapters } from './stored-adapters.js';

const DEADLINE_MS = 40_000;

const UNOPENED: Finding = {
  level: 'warning',
  subject: 'warehouse',
  message: 'embedded, and not checked: start the pipeline, then ask again',
};

/** Checks every part that the configuration names. A part that is not open is passed as null. */
export async function examine(
  config: Config,
  log: Log | null,
  warehouse: Warehouse | null,
): Promise<Finding[]> {
  const checks: Record<string, Promise<Finding[]>> = {
    log: checkLog(config),
    registry: checkSchemas(config),
    warehouse: warehouse
      ? checkWarehouse(warehouse, log, config.retention.episodes)
      : Promise.resolve([UNOPENED]),
    forget: log && warehouse ? checkForgettings(log, warehouse) : Promise.resolve([]),
    retention: Promise.resolve(config).then(checkRetention),
    artifacts: checkArtifacts(artifactSettings(config)),
    disk: Promise.resolve(config).then(checkDisks),
    adapters: log ? checkStoredAdapters(config, log) : Promise.resolve([]),
    model: checkModel(config),
    'follow-ups': Promise.resolve(config.follow_ups).then(checkClassifier),
    judge: checkJudge(config.judge),
    gate: checkGate(config),
    hints: checkHints(config),
  };
  const findings = Object.entries(checks).map(async ([subject, check]) =>
    withDeadline(check, DEADLINE_MS, 'it').catch((error: unknown): Finding[] => [
      { level: 'error', subject, message: describeError(error) },
    ]),
  );
  return (await Promise.all(findings)).flat().map(({ level, subject, message }) => ({
    level,
    subject: withoutSecrets(subject),
    message: withoutSecrets(message),
  }));
}

async function checkLog({ log, registry, data }: Config): Promise<Finding[]> {
  const { kafka: settings, partitions, retention: retentionMs } = log;
  if (!settings) return [{ level: 'ok', subject: 'log', message: `embedded, in ${data}` }];
  const { checkKafka } = await import('../log/kafka/checks.js');
  // A registry's ids are known only by registering, which a check must not do.
  return checkKafka({
    settings,
    partitions,
    retentionMs,
    schemaIds: registry ? {} : byVersion(BUILTIN_IDS),
  });
}

async function checkSchemas(config: Config): Promise<Finding[]> {
  if (!config.registry) return [];
  const { checkRegistry, schemasInUse } = await import('../registry/registry.js');
  return checkRegistry(config.registry, schemasInUse(config));
}
