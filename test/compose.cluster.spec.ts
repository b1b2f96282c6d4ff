import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { findOrInstall } from '../infra/conda.js';
import { loadConfig } from '../libs/config/load.js';
import { packagePath } from '../libs/package/paths.js';
import { composeServices, SECRETS, type ComposeService } from './compose.js';
import { scratchFolder } from './scratch.js';

interface Service extends ComposeService {
  restart?: string;
  scale?: number;
  healthcheck?: { test: string[] };
  ports?: { host_ip?: string }[];
  volumes?: { source: string; target: string }[];
}

/** The services as Compose itself reads them. It needs no Docker engine for that. */
async function resolve(envFile: string, env = {}): Promise<Record<string, Service>> {
  const { stdout, stderr } = await promisify(execFile)(
    await findOrInstall('docker-compose', 'docker-compose'),
    ['--file', 'docker-compose.yml', '--env-file', envFile, 'config', '--format', 'json'],
    { cwd: packagePath(), env: { HOME: scratchFolder(), ...SECRETS, ...env } },
  );
  expect(stderr).toBe('');
  return JSON.parse(stdout).services;
}

describe('docker compose config', () => {
  let plain: Record<string, Service>;
  let gpu: Record<string, Service>;

  beforeAll(async () => {
    plain = await resolve('/dev/null');
    gpu = await resolve('infra/compose.gpu.env', { MODELS: '/srv/models', MODEL: 'coder-1b' });
  });

  it('finds the commands and variables that the cluster suite runs', () => {
    const { kafka, registry, clickhouse, ...own } = plain;
    const found = Object.entries(own).map(([name, { command, environment }]) => [
      name,
      { command, environment },
    ]);
    expect(Object.fromEntries(found)).toEqual(composeServices());
  });

  it('points the services at what the stores offer', () => {
    const { log, registry, warehouse } = loadConfig({ env: plain.gateway!.environment });
    const advertised = plain.kafka!.environment.KAFKA_ADVERTISED_LISTENERS!.split(',');
    expect(advertised).toContain(`INTERNAL://${log.kafka!.brokers.join()}`);
    expect(plain.registry!.environment.SCHEMA_REGISTRY_LISTENERS).toBe(
      registry!.url.replace('registry', '0.0.0.0'),
    );
    expect(plain.clickhouse!.environment).toEqual({
      CLICKHOUSE_USER: warehouse.username,
      CLICKHOUSE_PASSWORD: warehouse.password,
      CLICKHOUSE_DB: warehouse.database,
    });
  });

  it('checks and restarts every container, and publishes on loopback alone', () => {
    expect(Object.keys(gpu)).toHaveLength(12);
    for (const { restart, healthcheck, ports = [] } of Object.values(gpu)) {
      expect([restart, healthcheck?.test[0]]).toEqual(['unless-stopped', 'CMD']);
      expect(ports.filter(({ host_ip }) => host_ip !== '127.0.0.1')).toEqual([]);
    }
  });

  it('mounts the artifacts at one path wherever they are used', () => {
    const target = plain.controller!.environment.ONPOLICY_ARTIFACTS__FOLDER;
    for (const name of ['controller', 'trainer', 'sampler', 'vllm']) {
      const volume = expect.objectContaining({ source: 'artifacts', target });
      expect(gpu[name]!.volumes).toContainEqual(volume);
    }
  });

  it("has vLLM take the sampler's place, under the name of the model's folder", () => {
    expect([plain.sampler!.scale, gpu.sampler!.scale]).toEqual([1, 0]);
    expect(loadConfig({ env: gpu.gateway!.environment }).model).toMatchObject({
      logprobs_mode: 'processed',
      source: 'models/coder-1b',
      url: 'http://vllm:8000',
    });
    const mount = { source: '/srv/models/coder-1b', target: '/app/models/coder-1b' };
    expect([gpu.trainer!.volumes![0], gpu.vllm!.volumes![0]]).toMatchObject([mount, mount]);
    expect(gpu.vllm!.environment.VLLM_API_KEY).toBe(SECRETS.MODEL_KEY);
    expect(gpu.vllm!.command.slice(0, 2)).toEqual([mount.target, '--served-model-name=coder-1b']);
  });
});
