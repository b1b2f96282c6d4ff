import type { Logger } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { copiesOf } from '../../libs/model/fit.js';
import { obtainModel, type Download } from '../../libs/model/hub.js';
import { hubIdOf } from '../../libs/model/hub/source.js';
import { gigabytes } from '../../libs/text/numbers.js';
import type { ServiceName } from './service-names.js';

export interface ModelRequest {
  config: Config;
  logger: Logger;
  services: readonly ServiceName[];
  /** Shows a download, in place of the lines in the log. */
  onDownload?: (download: Download) => void;
}

/** The configuration, with a folder for its `model.source` that holds what these services need. */
export async function withLocalModel(request: ModelRequest): Promise<Config> {
  const { config, logger, services, onDownload = logTenths(logger) } = request;
  const runs = (...names: ServiceName[]): boolean => names.some((name) => services.includes(name));
  const { source, device } = config.model;
  if (!source || !runs('gateway', 'scorer', 'controller', 'trainer', 'evaluator', 'sampler'))
    return config;

  const copies = copiesOf(config, services);
  // The controller reads the weights only to know their revision.
  // The evaluator weighs held-out episodes with any model that the built-in trainer runs.
  const weighs = runs('evaluator') && copiesOf(config, ['trainer']) > 0;
  const weights = copies > 0 || runs('controller') || weighs;
  const folder = await obtainModel(source, onDownload, { weights, copies, device });
  const model = hubIdOf(folder);
  if (model) logger.info({ model, folder }, 'using a model from the hub');
  return { ...config, model: { ...config.model, source: folder } };
}

function logTenths(logger: Logger): (download: Download) => void {
  let logged = -1;
  return ({ model, received, total }) => {
    const tenths = Math.floor((10 * received) / total);
    if (tenths > logged)
      logger.info({ model }, `downloaded ${10 * tenths}% of ${gigabytes(total)}`);
    logged = tenths;
  };
}
