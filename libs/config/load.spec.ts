import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { scratchFolder } from '../../test/scratch.js';
import { scoringSettings } from './config.js';
import { loadConfig } from './load.js';

function save(content: string | Buffer): string {
  const file = join(scratchFolder(), 'onpolicy.yaml');
  writeFileSync(file, content);
  return file;
}

describe('loadConfig', () => {
  it('has two policies with no configuration', () => {
    const { port, policies } = loadConfig({});
    expect(port).toBe(4400);
    expect([...policies.values()]).toMatchObject([
      { name: 'default', reward: { minimum: -2 }, window: 1_800_000, mode: 'observe' },
      { name: 'tab', reward: { minimum: -0.25 }, window: 30_000, mode: 'observe' },
    ]);
  });

  it('puts variables over the file, and flags over both', () => {
    const file = save(
      'port: 1\ndata: here\nmodel: {source: m}\nlog: {retention: 1d, partitions: 2}\npolicies:\n  chat:\n',
    );
    const env = {
      ONPOLICY_PORT: '2',
      ONPOLICY_LOG__RETENTION: '2h',
      ONPOLICY_POLICIES__TAB__BATCH__MIN_EPISODES: '9',
      ONPOLICY_TEST_DATA: 'ignored',
    };
    const config = loadConfig({ file, env, flags: { port: 3 } });
    expect(config).toMatchObject({
      port: 3,
      data: join(dirname(file), 'here'),
      log: { retention: 7_200_000, partitions: 2 },
    });
    expect(config.policies.get('tab')).toMatchObject({ batch: { min_episodes: 9 } });
    expect(config.policies.get('chat')).toMatchObject({ reward: { minimum: -2 }, mode: 'release' });
  });

  it('gives a variable the type of its setting', () => {
    const env = {
      ONPOLICY_WAREHOUSE__PASSWORD: '0123',
      ONPOLICY_LOG__KAFKA__BROKERS: 'a:1, b:2',
      ONPOLICY_LOG__KAFKA__TLS: 'True',
      ONPOLICY_LOG__KAFKA__REPLICATION_FACTOR: '3',
    };
    expect(loadConfig({ env })).toMatchObject({
      warehouse: { password: '0123' },
      log: { kafka: { brokers: ['a:1', 'b:2'], tls: true, replication_factor: 3 } },
    });
  });

  it('reads a list of numbers from a variable', () => {
    const rampOf = (ONPOLICY_POLICIES__TAB__CANARY__RAMP: string) =>
      loadConfig({ env: { ONPOLICY_POLICIES__TAB__CANARY__RAMP } }).policies.get('tab')!.canary
        .ramp;
    expect(['0.5', '0.1, 0.5', '[0.2,0.4]', '[]'].map(rampOf)).toEqual([
      [0.5],
      [0.1, 0.5],
      [0.2, 0.4],
      [],
    ]);
    for (const text of ['half', '0.1,', ' ']) expect(() => rampOf(text)).toThrow('canary.ramp');
  });

  it('takes a lone path for the model', () => {
    const flags = { model: { source: undefined } };
    expect(loadConfig({ file: save('model: /m'), flags }).model.source).toBe('/m');
    expect(loadConfig({ env: { ONPOLICY_MODEL: 'm' }, flags }).model.source).toBe('m');
    expect(() => loadConfig({ file: save('model: 5'), flags })).toThrow(/model: .*expected object/);
  });

  it('tells a hub id from a folder beside the file', () => {
    const file = save('model: acme/coder');
    expect(loadConfig({ file }).model.source).toBe('acme/coder');
    mkdirSync(join(dirname(file), 'acme'));
    expect(loadConfig({ file }).model.source).toBe(join(dirname(file), 'acme', 'coder'));
  });

  it('reads ~ as the home folder', () => {
    const env = { ONPOLICY_ARTIFACTS__FOLDER: '~/b' };
    expect(loadConfig({ file: save('data: ~/a'), env })).toMatchObject({
      data: join(homedir(), 'a'),
      artifacts: { folder: join(homedir(), 'b') },
    });
  });

  it('lets no variable go unheeded under a short form', () => {
    const file = save('policies: {ide: {reward: tab}}\nlog: {kafka: {brokers: "a:1", tls: true}}');
    const env = { ONPOLICY_POLICIES__IDE__REWARD__MINIMUM: '-1\n' };
    const { reward, window } = loadConfig({ file, env }).policies.get('ide')!;
    expect([reward.minimum, window]).toEqual([-1, 30_000]);
    expect(() => loadConfig({ file, env: { ONPOLICY_LOG__KAFKA__TLS__CA: 'ca.pem' } })).toThrow(
      'log.kafka.tls: write it as a section, so that its ca can be set',
    );
  });

  it('only observes in front of a server that it did not start', () => {
    const { policies } = loadConfig({ flags: { model: { source: 'm', url: 'http://vllm:8000' } } });
    expect(policies.get('tab')).toMatchObject({ mode: 'observe' });
  });

  it.each(['utf8', 'utf16le'] as const)('reads %s with a byte-order mark and CRLF', (encoding) => {
    const file = save(Buffer.from('\uFEFFport: 5\r\nlog_level: warn\r\n', encoding));
    expect(loadConfig({ file })).toMatchObject({ port: 5, log_level: 'warn' });
  });

  it('gives the clean result for other cases, quotes, units and spaces', () => {
    const clean = `port: 5
log_level: warn
warehouse: {password: "0123"}
log: {kafka: {brokers: "a:1", tls: true, sasl: {mechanism: scram-sha-256, username: "1.0", password: Plain}}}
policies: {Ide-2: {reward: tab, mode: observe, window: 90s}}`;
    const typed = `# caf\xe9\rport:\xa0"5"
log_level: WARN
warehouse: {password: 0123}
log: {kafka: {brokers: "a:1", tls: Yes, sasl: {mechanism: SCRAM_SHA_256, username: 1.0, password: Plain}}}
policies: {Ide-2: {reward: Tab, mode: " Observe", window: 1 minute 30 secs}}`;
    const config = { ...loadConfig({ file: save(clean) }), file: expect.any(String) };
    expect(loadConfig({ file: save(Buffer.from(typed, 'latin1')) })).toEqual(config);
    expect(loadConfig({ file: save(Buffer.from(clean, 'utf16le').swap16()) })).toEqual(config);
    const env = { ONPOLICY_LOG_LEVEL: 'Warn\r', ONPOLICY_POLICIES__IDE_2__REWARD: 'TAB' };
    const file = save(clean.replace('warn', 'info').replace('reward: tab', 'reward: agent'));
    expect(loadConfig({ file, env })).toEqual(config);
  });

  it.each([
    ['ONPOLICY_PROT', '"ONPOLICY_PORT"'],
    ['ONPOLICY_LOG_RETENTION', '"ONPOLICY_LOG__RETENTION"'],
    ['ONPOLICY_POLICIES_TAB_WINDOW', '"ONPOLICY_POLICIES__TAB__WINDOW"'],
    ['ONPOLICY_POLICES__TAB__WINDOW', '"ONPOLICY_POLICIES__TAB__WINDOW"'],
    ['ONPOLICY_LOG__RETENSION', '"retention"'],
  ])('answers the variable %s with %s', (name, meant) => {
    expect(() => loadConfig({ env: { [name]: '3d' } })).toThrow(`did you mean ${meant}?`);
  });

  it("leaves others' variables alone", () => {
    const names = ['URL', 'HOME', 'POLICY', 'API_KEY', 'SERVICE_PORT', 'PORT_4400_TCP'];
    const env = Object.fromEntries(names.map((name) => [`ONPOLICY_${name}`, 'x']));
    env.ONPOLICY_PORT = env.ONPOLICY_WAREHOUSE_PORT = 'tcp://10.0.0.1:4400';
    expect(loadConfig({ env })).toEqual(loadConfig({}));
  });

  it.each([
    ['log_level: warning', 'got "warning"; did you mean "warn"?'],
    ['policies: {tab: {mode: obsreve}}', /^ {2}policies.tab.mode: .* did you mean "observe"\?$/m],
    ['log: {kafka: {brokers: "a:1", tls: {cetr: a}}}', /tls.cetr: .* did you mean "cert"/],
    ['log: {kafka: {brokers: "a:1", tls: {ca: []}}}', /tls.ca: .*expected string/],
    ['log: {kafka: {brokers: "a:1", sasl: {username: a}}}', 'sasl.password: is required'],
    ['port:', 'port: has no value'],
    ['policies: {tab: {window: 1 month}}', 'must be a duration'],
    ['log: {retention: 6M}', 'log.retention: M could be months'],
    ['artifacts: {folder: s3://bucket}', 'not an address; use artifacts.s3'],
    ['model: https://huggingface.co/acme/coder/tree/main', 'give its id, acme/coder'],
    ['model: http://vllm:8000', 'model.source: must be a path, not an address; use model.url'],
    ['data: ""', 'data: Too small'],
    ['prot: 1', 'prot: unknown setting; did you mean "port"?'],
    ['policies: {tab: {windw: 1s}}', 'policies.tab.windw: unknown setting; did you mean "window"?'],
    ['policies: {tab: {training: {lora_rnk: 1}}}', 'did you mean "lora_rank"?'],
    ['policies: {tab: {window: 30}}', 'policies.tab.window: must be a duration with a unit'],
    ['policies: {a/b: {}}', 'policies.a/b: a name is up to 64'],
    ['policies: {tab: {mode: release}}', 'policies.tab: mode release needs a model'],
    ['dedup_horizon: 1h', 'policies.default: max_age and window together must not exceed'],
    ['log: {retention: 1d, kafka: {brokers: "a:1"}}', 'log.retention: must exceed 1710m'],
    ['log: {kafka: {brokers: "a:1", sasl: {usernam: a}}}', 'did you mean "username"?'],
    ['warehouse: {url: "http://a:b@c"}', 'warehouse.url: must hold no credentials'],
    ['port: [', /cannot read .*line 1/s],
    ['- 1', 'must be a YAML mapping'],
  ])('refuses %j', (yaml, message) => {
    expect(() => loadConfig({ file: save(yaml) })).toThrow(message);
  });

  it('gives back the same timing from the settings that a data folder keeps', () => {
    const config = loadConfig({ flags: { policies: { ide: { reward: 'tab', window: '1.5s' } } } });
    expect(loadConfig({ flags: scoringSettings(config) }).policies).toEqual(config.policies);
  });
});
