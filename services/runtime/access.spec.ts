import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { pino } from 'pino';
import { hashKey } from '../../libs/access/keys.js';
import { loadConfig } from '../../libs/config/load.js';
import { scratchFolder } from '../../test/scratch.js';
import { openAccess } from './access.js';
import { Metrics } from './metrics.js';
import type { ServiceName } from './service-names.js';

function open(service: ServiceName, env: NodeJS.ProcessEnv, file?: string) {
  const config = loadConfig({ file, env, flags: { host: '0.0.0.0', data: scratchFolder() } });
  const lines: string[] = [];
  const logger = pino({}, { write: (line) => lines.push(line) });
  const access = openAccess({ config, logger, services: [service], metrics: new Metrics() });
  return { ...access, logged: lines.join() };
}

it('lets a worker start with no key, and keeps its metrics closed', () => {
  expect(open('rewarder', {})).toMatchObject({
    required: true,
    logged: expect.stringContaining('/metrics answers nobody'),
  });
});

it('does without keys on a private network, with a warning', () => {
  expect(open('gateway', { ONPOLICY_ACCESS__REQUIRED: 'false' })).toMatchObject({
    required: false,
    logged: expect.stringContaining('whoever can reach 0.0.0.0 can do anything'),
  });
});

it("takes a key's settings from the file and from variables together", () => {
  const file = join(scratchFolder(), 'onpolicy.yaml');
  writeFileSync(file, 'access: { keys: { VS-Code: { scope: 007 } } }');
  const env = {
    ONPOLICY_ACCESS__KEYS__VS_CODE__HASH: hashKey('one').toUpperCase(),
    ONPOLICY_ACCESS__KEYS__VS_CODE__ROLES: 'emit, read',
  };
  const { keyring } = open('gateway', env, file);
  expect(keyring.find('one')).toMatchObject({
    name: 'VS-Code',
    roles: ['emit', 'read'],
    scope: '007',
  });
  expect(keyring.find(hashKey('one'))).toBeUndefined();
});
