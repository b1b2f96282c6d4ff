import 'reflect-metadata';
import { Module, type Type } from '@nestjs/common';
import type { Logger } from 'pino';
import { resetPasses } from '../../libs/access/passes.js';
import type { Config } from '../../libs/config/config.js';
import { secretsOf } from '../../libs/config/secrets.js';
import { isDiskFull } from '../../libs/disk/space.js';
import { errorCode, InputError } from '../../libs/errors/errors.js';
import { conceal } from '../../libs/errors/secrets.js';
import { CaretakerModule } from '../controller/caretaker.module.js';
import { ControllerModule } from '../controller/controller.module.js';
import { EvaluatorModule } from '../evaluator/evaluator.module.js';
import { GatewayModule } from '../gateway/gateway.module.js';
import { JudgeModule } from '../judge/judge.module.js';
import { RewarderModule } from '../rewarder/rewarder.module.js';
import { startSampler } from '../sampler/sampler.js';
import { ScorerModule } from '../scorer/scorer.module.js';
import { TrainerModule } from '../trainer/trainer.module.js';
import { WarehouseModule } from '../warehouse/warehouse.module.js';
import { openAccess } from './access.js';
import { closers, type Defer } from './closers.js';
import { createHttpApp } from './http.js';
import { withLocalModel, type ModelRequest } from './local-model.js';
import { Metrics } from './metrics.js';
import { openParts, PartsModule, type Process } from './parts.js';
import { HealthModule, ProbesModule } from './probes.js';
import { PruningModule } from './pruning.module.js';
import { limitRate } from './rate.js';
import { probesOf } from './readiness.js';
import { RetentionModule } from './retention.module.js';
import { SERVICE_NAMES, type ServiceName } from './service-names.js';
import { loadStages, STAGES } from './stages.js';

/** The sampler is absent: it is an application of its own, reached over HTTP as vLLM would be. */
const MODULES: Partial<Record<ServiceName, Type>> = {
  gateway: GatewayModule,
  scorer: ScorerModule,
  rewarder: RewarderModule,
  warehouse: WarehouseModule,
  controller: ControllerModule,
  trainer: TrainerModule,
  evaluator: EvaluatorModule,
  judge: JudgeModule,
};

@Module({})
class PipelineModule {}

export interface PipelineOptions {
  config: Config;
  logger: Logger;
  services?: readonly ServiceName[];
  /** For one command: it expires nothing, decides only rollbacks, and tells no other command its address. */
  visiting?: boolean;
  /** Beside a gateway on the embedded log, the scorer, rewarder and warehouse get a thread. */
  threaded?: boolean;
  onDownload?: ModelRequest['onDownload'];
}

export interface Pipeline {
  /** Every process answers its probes here, and a gateway or a lone sampler its routes too. */
  url: string;
  stop(): Promise<void>;
}

export async function startPipeline(options: PipelineOptions): Promise<Pipeline> {
  const { logger, services = SERVICE_NAMES } = options;
  conceal(secretsOf(options.config));
  const config = await withLocalModel({ ...options, services });
  const process = { config, logger, services, metrics: new Metrics() };
  if (!config.judge && services.every((name) => name === 'judge')) {
    throw new InputError('the judge needs a model: set judge.url and judge.model');
  }
  const { defer, closeAll } = closers();
  try {
    const url = services.every((name) => name === 'sampler')
      ? await startLoneSampler(process, defer)
      : await startServices(process, options, defer);
    return { url, stop: closeAll };
  } catch (error) {
    await closeAll();
    if (isDiskFull(error)) {
      throw new Error(`there is no room to start in ${config.data}; make some`, { cause: error });
    }
    if (errorCode(error) !== 'EADDRINUSE') throw error;
    throw new InputError(`port ${config.port} is in use; choose another with --port`);
  }
}

async function startServices(
  process: Process,
  { visiting = false, threaded = false }: PipelineOptions,
  defer: Defer,
): Promise<string> {
  const { config, logger, services } = process;
  const access = openAccess(process);
  const sharesLoop = threaded && services.includes('gateway') && !config.log.kafka;
  const apart = STAGES.filter((name) => sharesLoop && services.includes(name));
  const startStages = apart.length > 0 ? loadStages() : null;
  const parts = await openParts(process, defer);
  await startStages?.(apart, parts, defer);
  const here = services.filter((name) => !apart.some((stage) => stage === name));
  const modules = visiting ? { ...MODULES, controller: CaretakerModule } : MODULES;
  const imports = [
    PartsModule.of(parts),
    HealthModule,
    ProbesModule.of(probesOf(parts)),
    ...here.flatMap((name) => modules[name] ?? []),
    ...(visiting || config.log.kafka ? [] : [RetentionModule]),
    ...(visiting || !parts.artifacts
      ? []
      : [PruningModule.of(services.includes('controller') ? 'store' : 'cache')]),
  ];
  const app = await createHttpApp({ module: PipelineModule, imports }, config.host, logger, access);
  limitRate(app.getHttpAdapter().getInstance(), config.limits);
  defer(() => app.close());
  await app.listen(config.port, config.host);
  const url = await app.getUrl();
  if (parts.lock && !visiting && services.includes('gateway')) {
    await resetPasses(config.data, access.required);
    parts.lock.holder.url = url;
  }
  return url;
}

/** It needs no log, so it is ready as soon as it listens. */
async function startLoneSampler(process: Process, defer: Defer): Promise<string> {
  const { config, logger, metrics } = process;
  const { host, port, model } = config;
  if (!model.source) throw new InputError('the sampler needs a model: pass --model');
  const nothing = (): Promise<void> => Promise.resolve();
  metrics.registry.removeSingleMetric('onpolicy_log_up');
  const imports = [ProbesModule.of({ metrics, checkReady: nothing, measure: nothing })];
  const sampler = await startSampler({
    modelDir: model.source,
    compute: model,
    maxAdapters: model.max_adapters,
    host,
    port,
    access: openAccess(process),
    imports,
    logger,
  });
  defer(() => sampler.stop());
  return sampler.url;
}
