import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, jest } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { newKey } from '../access/keys.js';
import { describeError } from '../errors/errors.js';
import { conceal } from '../errors/secrets.js';
import { loadConfig } from './load.js';
import { isSecretSetting, secretsOf } from './secrets.js';
import { pathsBelow } from './shapes.js';

const file = join(scratchFolder(), 'onpolicy.yaml');

/** The message as it is thrown: before a configuration is read, nothing knows its secrets. */
function faultOf(text: string): string {
  writeFileSync(file, text);
  try {
    loadConfig({ file });
    return '';
  } catch (error) {
    return (error as Error).message;
  }
}

describe('a mistake in the configuration', () => {
  it.each([
    ['warehouse:\n  password: MARKER\n port: 1', 'line 3'],
    ['warehouse:\n  password: "MARKER', 'line 2'],
    ['warehouse:\n  password: MARKER: x', 'line 2'],
    ['warehouse:\n  password: MARKER\n  password: MARKER', 'line 3'],
    ['warehouse:\n  password: @MARKER', 'line 2'],
    ['warehouse:\n  password: |MARKER', 'line 2'],
    ['warehouse:\n  password: "a\\UMARKER12"', 'line 2'],
    ['warehouse:\n  password: !MARKER! x', 'line 2'],
    ['warehouse:\n  password: *MARKER', 'needs quotes'],
    ['warehouse:\n  password: {MARKER}', 'warehouse.password'],
    ['warehouse:\n  pasword: MARKER', 'did you mean "password"'],
    ['warehouse:\n  password:MARKER', 'warehouse'],
    ['warehouse: { password:MARKER }', 'a space after each colon'],
    ['warehouse: { password: a,MARKER }', 'quotes around a value'],
    ['warehouse: { url: "http://u:MARKER@127.0.0.1" }', 'warehouse.url'],
    ['registry: { url: "http://u:MARKER@127.0.0.1" }', 'registry.url'],
    ['model: "http://u:MARKER@127.0.0.1"', 'model.source'],
    ['log: { kafka: { brokers: "u:MARKER@127.0.0.1:1" } }', 'log.kafka.brokers'],
    ['judge: { url: "http://127.0.0.1", model: m, api_key: "MARKER x" }', 'judge.api_key'],
    ['webhook: { url: "hooks/MARKER" }', 'webhook.url'],
    ['access: { keys: { ops: { hash: opk_MARKER, roles: [admin] } } }', 'access.keys.ops.hash'],
  ])('is placed, and not quoted: %j', (text, place) => {
    expect(faultOf(text)).toContain(place);
    expect(faultOf(text)).not.toContain('MARKER');
  });

  it('is not quoted by a warning either', () => {
    const warn = jest.spyOn(process, 'emitWarning').mockReturnValue();
    faultOf('warehouse:\n  password: !MARKER');
    expect(warn.mock.calls).toEqual([['Unresolved tag at line 2, column 13']]);
    warn.mockRestore();
  });
});

describe('the secrets of a configuration', () => {
  const url = 'http://127.0.0.1';
  const model = { url, model: 'm' };
  const config = loadConfig({
    flags: {
      model: {
        url: `${url}?key=MARKER-query`,
        api_key: 'MARKER-model',
        keys: { b: { url, api_key: 'MARKER-other' } },
      },
      judge: { ...model, api_key: 'MARKER-judge' },
      webhook: { url: `${url}/MARKER-hook`, secret: 'MARKER-sign' },
      log: {
        kafka: {
          brokers: '127.0.0.1:1',
          sasl: { mechanism: 'plain', username: 'u', password: 'MARKER-kafka' },
        },
      },
      registry: { url, username: 'u', password: 'MARKER-"registry"' },
      warehouse: { password: 'MARKER-click house' },
      artifacts: { s3: { bucket: 'b', access_key_id: 'id', secret_access_key: 'MARKER-s3' } },
      policies: { tab: { hints: { critic: { ...model, api_key: 'MARKER-critic' } } } },
    },
  });

  it('are all kept out of a message, however they are spelt', () => {
    conceal(secretsOf(config, { HF_TOKEN: 'MARKER-hub' }));
    const settings = JSON.stringify([config, [...config.policies]]);
    expect(settings.match(/MARKER/g)).toHaveLength(11);
    const cause = new Error(`MARKER-hub ?p=MARKER-click%20house ${btoa('u:MARKER-"registry"')}`);
    const message = describeError(new Error(settings, { cause }));
    expect(message).not.toContain('MARKER');
    expect(message).toMatch(/: \*\*\* \?p=\*\*\* \*\*\*$/);
  });

  it('are found by names that cover every setting which sounds like one', () => {
    const names = [...pathsBelow([]), ...pathsBelow(['policies', 'p'])].map((path) => path.at(-1)!);
    const suspects = new Set(names.filter((name) => /pass|secret|_key$|^token$/.test(name)));
    // These two say how to find secrets, and hold none.
    const harmless = ['redact_secrets', 'secret_patterns'];
    expect([...suspects].filter((name) => !isSecretSetting(name)).sort()).toEqual(harmless);
  });

  it('need not be known, for a key or a password in an address', () => {
    expect(describeError(`${newKey()} at https://ana:p@ss@rl.example/a@b`)).toBe(
      'opk_*** at https://ana:***@rl.example/a@b',
    );
  });
});
