import { describeError } from '../errors/errors.js';
import { ModelServer } from '../serving/model-server.js';
import { keyFor, type ModelSettings } from '../serving/settings.js';
import type { Finding } from './finding.js';

/** Whether each replica answers at its own address, and serves the base model as `name`. */
export function checkReplicas(settings: ModelSettings, name: string): Promise<Finding[]> {
  const check = async (url: string): Promise<Finding> => {
    const subject = `model replica ${url}`;
    const server = new ModelServer(url, null, { ...settings, api_key: keyFor(url, settings) });
    try {
      const { models } = await server.describe();
      return models.includes(name)
        ? { level: 'ok', subject, message: `serves ${name}` }
        : {
            level: 'error',
            subject,
            message: `lists ${models.join(', ') || 'no model'}, not ${name}`,
          };
    } catch (error) {
      return { level: 'error', subject, message: `${describeError(error)}: check model.replicas` };
    } finally {
      await server.close();
    }
  };
  return Promise.all((settings.replicas ?? []).map(check));
}
