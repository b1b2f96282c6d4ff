import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Global, Module, type DynamicModule } from '@nestjs/common';
import type { Logger } from 'pino';
import { stringify } from 'yaml';
import { Artifacts, openArtifacts } from '../../libs/artifacts/artifacts.js';
import { artifactSettings, scoringSettings, type Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { Headroom } from '../../libs/memory/headroom.js';
import { identifyModel, nameModel, type KnownModel } from '../../libs/model/identity.js';
import { Releases } from '../../libs/release/releases.js';
import { Policies } from '../../libs/scopes/policies.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { ModelServer } from '../../libs/serving/model-server.js';
import { AbsentWarehouse } from '../../libs/warehouse/server.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { startSampler } from '../sampler/sampler.js';
import { innerSamplerAccess } from './access.js';
import type { Defer } from './closers.js';
import { SCORING_FILE } from './data-folder.js';
import { Jobs } from './jobs.js';
import { Leadership } from './leadership.js';
import { Metrics } from './metrics.js';
import type { ServiceName } from './service-names.js';
import { openStores, type Stores } from './stores.js';
import { CONFIG, LOG, LOGGER } from './tokens.js';

export interface Process {
  config: Config;
  logger: Logger;
  metrics: Metrics;
  services: readonly ServiceName[];
}

export interface Parts extends Process, Stores {
  artifacts: Artifacts | null;
  server: ModelServer | null;
  fleet: Fleet | null;
  headroom: Headroom;
}

/** Opens what the process's services share, and nothing that they do not need. */
export async function openParts(process: Process, defer: Defer): Promise<Parts> {
  const { config, logger, metrics, services } = process;
  const runs = (...names: ServiceName[]): boolean => names.some((name) => services.includes(name));
  const { source } = config.model;
  const usesModel = runs('gateway', 'controller', 'trainer', 'evaluator', 'sampler');
  // Only the controller compares revisions, so no other process needs the weights for that.
  const identify = runs('controller') ? identifyModel : nameModel;
  const model = source && usesModel ? await identify(source) : null;

  const onAlert = (kind: string): void => metrics.alerts.set({ kind }, 1);
  const onStall = (): void => metrics.noteStall();
  const copies = runs('warehouse');
  const stores = await openStores({ config, logger, copies, onAlert, onStall }, defer);
  if (runs('controller') && stores.warehouse instanceof AbsentWarehouse) {
    throw new InputError('a controller apart from the warehouse service needs warehouse.url');
  }
  if (runs('scorer') && !config.log.kafka) {
    const path = join(config.data, SCORING_FILE);
    await writeFile(`${path}.new`, stringify(scoringSettings(config)), { flush: true });
    await rename(`${path}.new`, path);
  }

  const artifacts = runs('gateway', 'controller', 'trainer', 'evaluator')
    ? await openArtifacts(artifactSettings(config))
    : null;
  defer(() => artifacts?.close());
  await artifacts?.sweep();

  const server = usesModel ? await openModelServer(process, model, defer) : null;
  const fleet = server && artifacts && new Fleet(server, config.model, artifacts);
  defer(() => fleet?.close());
  return { ...process, ...stores, artifacts, server, fleet, headroom: new Headroom() };
}

async function openModelServer(
  { config, logger, services }: Process,
  model: KnownModel | null,
  defer: Defer,
): Promise<ModelServer | null> {
  let { url, api_key } = config.model;
  if (!url && model && services.includes('sampler')) {
    const inner = innerSamplerAccess(config);
    const sampler = await startSampler({
      modelDir: config.model.source!,
      compute: config.model,
      maxAdapters: config.model.max_adapters,
      port: 0,
      access: inner.access,
      logger,
    });
    defer(() => sampler.stop());
    [url, api_key] = [sampler.url, inner.api_key];
  }
  const server = url ? new ModelServer(url, model, { ...config.model, api_key }) : null;
  defer(() => server?.close());
  // Not awaited: a server that is not up yet is asked again by the first call.
  server?.describe().catch(() => undefined);
  return server;
}

/** Makes the parts injectable in every service. */
@Global()
@Module({})
export class PartsModule {
  static of(parts: Parts): DynamicModule {
    const releases = new Releases(parts.log);
    const providers = [
      Jobs,
      Leadership,
      { provide: CONFIG, useValue: parts.config },
      { provide: LOGGER, useValue: parts.logger },
      { provide: LOG, useValue: parts.log },
      { provide: Metrics, useValue: parts.metrics },
      { provide: Headroom, useValue: parts.headroom },
      { provide: Warehouse, useValue: parts.warehouse },
      { provide: Artifacts, useValue: parts.artifacts },
      { provide: ModelServer, useValue: parts.server },
      { provide: Fleet, useValue: parts.fleet },
      { provide: Releases, useValue: releases },
      { provide: Policies, useValue: new Policies(parts.config.policies, releases) },
    ];
    return { module: PartsModule, providers, exports: providers };
  }
}
