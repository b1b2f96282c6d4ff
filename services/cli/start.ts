import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { InvalidArgumentError, type Command } from 'commander';
import { audit } from '../../libs/audit/audit.js';
import type { Config } from '../../libs/config/config.js';
import { hintFor } from '../../libs/errors/spelling.js';
import { keepLargeHeapTight } from '../../libs/memory/headroom.js';
import { keptForEver } from '../../libs/retention/doctor.js';
import { SERVICE_NAMES, type ServiceName } from '../runtime/service-names.js';
import { configOf, type Configured } from './configured.js';
import { downloadBar } from './download-bar.js';
import { configured, integer } from './options.js';
import { createLogger, interruption, print, printJson } from './terminal.js';

interface StartOptions extends Configured {
  port?: number;
  model?: string;
  only?: ServiceName[];
  json?: boolean;
}

async function start(options: StartOptions): Promise<void> {
  // After one burst V8 takes a call's objects for long-lived, and from then on makes them in the old
  // generation. There they keep each request and reply alive until a major collection, which stalls.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const { port, model, only } = options;
  const config = configOf(options, { port, model: { source: model } });
  keepLargeHeapTight();
  const { happened } = interruption();
  const { startPipeline } = await import('../runtime/pipeline.js');
  const logger = createLogger(config.log_level);
  // Node would print a dependency's warning as plain text, among the lines of JSON.
  process.removeAllListeners('warning').on('warning', ({ message }) => logger.warn(message));
  for (const { name, reward } of config.policies.values()) {
    for (const failure of audit(name, reward).failures) {
      logger.warn(`the reward of policy ${name} fails \`onpolicy audit\`: ${failure}`);
    }
  }
  const pipeline = await Promise.race([
    startPipeline({ config, logger, services: only, threaded: true, onDownload: downloadBar() }),
    // Nothing is lost by ending at any instant, and a start may wait long for Kafka.
    happened.then(() => null),
  ]);
  if (!pipeline) process.exit(0);

  if (options.json) printJson({ url: pipeline.url, data: resolve(config.data) });
  else announce(pipeline.url, config, only);
  await happened;
  await pipeline.stop();
}

function announce(url: string, config: Config, only?: ServiceName[]): void {
  const what = only ? ` (${only.join(', ')})` : '';
  const where = config.log.kafka ? 'its log on Kafka' : `its data in ${resolve(config.data)}`;
  print(`onpolicy${what} is listening on ${url}, with ${where}`);
  if (!only && !config.model.source && !config.model.url) {
    print('With no --model, it scores events but does not serve or train.');
  }
  const unlimited = !only || only.includes('warehouse') ? keptForEver(config) : null;
  if (unlimited) print(`As it is set up, ${unlimited}.`);
}

function serviceList(text: string): ServiceName[] {
  return [...new Set(text.split(',').map((name) => name.trim()))].map((name) => {
    const service = SERVICE_NAMES.find((known) => known === name);
    if (service) return service;
    throw new InvalidArgumentError(`"${name}" is not a service; ${hintFor(name, SERVICE_NAMES)}`);
  });
}

export function startCommand(): Command {
  return configured('start')
    .description('run the pipeline')
    .option('--port <n>', 'the port (default: 4400)', integer(0, 65_535))
    .option('--model <id|dir>', 'a model to serve and train: a Hugging Face id, or a folder')
    .option('--only <services>', `some of ${SERVICE_NAMES.join(',')}`, serviceList)
    .option('--json', 'once it listens, print its address as JSON')
    .action(start);
}
