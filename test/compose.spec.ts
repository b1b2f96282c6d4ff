import { describe, expect, it } from '@jest/globals';
import { loadConfig } from '../libs/config/load.js';
import { SERVICE_NAMES } from '../services/runtime/service-names.js';
import { composeServices, SECRETS } from './compose.js';

describe('docker-compose.yml', () => {
  const services = composeServices();
  const { environment } = services.gateway!;

  it('runs each service alone, and all with the same settings', () => {
    const expected = SERVICE_NAMES.filter((name) => name !== 'judge').map((name) => [
      name,
      { command: ['start', '--only', name], environment },
    ]);
    expect(services).toEqual(Object.fromEntries(expected));
  });

  it('configures a cluster that releases the tab policy', () => {
    const config = loadConfig({ env: environment });
    expect(config).toMatchObject({
      host: '0.0.0.0',
      access: { keys: { admin: { hash: SECRETS.ADMIN_KEY_HASH, roles: ['admin'] } } },
      log: { partitions: 6, kafka: { brokers: ['kafka:19092'] } },
      registry: { url: 'http://registry:8081' },
      warehouse: { url: 'http://clickhouse:8123' },
      model: { source: 'models/tiny-code', url: 'http://sampler:4400', api_key: SECRETS.MODEL_KEY },
    });
    expect(config.policies.get('tab')).toMatchObject({
      mode: 'release',
      batch: { min_episodes: 1024 },
    });
  });

  // The loader passes over a variable whose first word it does not know.
  it.each(Object.entries(environment))('has %s take effect', (name, value) => {
    const others = { release: 'train', processed: 'raw', '0.2': '0.3', admin: 'read' };
    const other =
      { ...others, [SECRETS.ADMIN_KEY_HASH]: 'f'.repeat(64), [SECRETS.MODEL_KEY]: 'other' }[
        value
      ] ?? value.replace(/\d$|$/, '9');
    const changed = loadConfig({ env: { ...environment, [name]: other } });
    expect(changed).not.toEqual(loadConfig({ env: environment }));
  });
});
