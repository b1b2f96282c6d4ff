import type { Config } from '../config/config.js';
import { describeError } from '../errors/errors.js';
import { nameModel } from '../model/identity.js';
import { BASE } from '../release/release.js';
import { ModelServer } from '../serving/model-server.js';
import { checkAdapters } from './adapters.js';
import { checkDevice } from './device.js';
import type { Finding } from './finding.js';
import { checkModelFiles } from './model-files.js';
import { checkReplicas } from './replicas.js';
import { checkTokens } from './tokens.js';

/** Checks the model's files and, if there is one, the outside server. */
export async function checkModel(config: Config): Promise<Finding[]> {
  const { url } = config.model;
  const finding = (level: Finding['level'], message: string): Finding => ({
    level,
    subject: 'model',
    message,
  });
  const { dir, findings } = await checkModelFiles(config);
  const model = dir ? await nameModel(dir) : null;
  if (!url) {
    if (model) findings.push(await checkDevice(config));
    const what = model && `${model.name}, for the built-in sampler`;
    return [finding('ok', what ?? 'none, so nothing is served or trained'), ...findings];
  }
  const server = new ModelServer(url, model, config.model);
  try {
    const served = await server.describe();
    const name = server.nameOf(BASE);
    if (served.models.length > 0 && !served.models.includes(name)) {
      const advice = `have it serve ${name}, or set model.name`;
      return [finding('error', `${url} serves ${served.models.join(', ')}: ${advice}`)];
    }
    const tokens = await checkTokens(server, served, config);
    const adapters = await checkAdapters(server, served, config, dir);
    const where = `${name}, served at ${url} in the ${served.dialect.name} dialect`;
    const replicas = await checkReplicas(config.model, name);
    return [finding('ok', where), ...findings, ...tokens, adapters, ...replicas];
  } catch (error) {
    const advice = 'check model.url and model.api_key, and that the server is up';
    return [finding('error', `${describeError(error)}: ${advice}`)];
  } finally {
    await server.close();
  }
}
