// LiteLLM's proxy, set up as its "Production Best Practices" advise for a single machine. It has no
// database, so it records nothing.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { freePorts } from '../../../infra/free-ports.js';
import { pythonWith } from '../../../infra/python.js';
import { packagePath } from '../../../libs/package/paths.js';
import { MODEL } from './cases.js';

const START_MS = 180_000;

/** With these, and no licence to check, it calls nothing but the model server. */
const OFFLINE = {
  LITELLM_TELEMETRY_DISABLED: 'true',
  LITELLM_LOCAL_MODEL_COST_MAP: 'true',
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'true',
  LITELLM_LOCAL_AUTOROUTER_PRESETS: 'true',
  LITELLM_LOCAL_BLOG_POSTS: 'true',
  LITELLM_LOCAL_POLICY_TEMPLATES: 'true',
  HF_HUB_OFFLINE: '1',
};

export interface LiteLlm {
  url: string;
  pid: number;
  headers: Record<string, string>;
}

export async function withLiteLlm<T>(
  { folder, upstream }: { folder: string; upstream: string },
  work: (proxy: LiteLlm) => Promise<T>,
): Promise<T> {
  const requirements = packagePath('load-tests', 'bench', 'proxy', 'requirements.txt');
  const program = join(dirname(await pythonWith('litellm', requirements)), 'litellm');
  const file = join(folder, 'litellm.yaml');
  await writeFile(file, stringify(configFor(upstream)));
  const [port] = await freePorts(1);
  const key = `sk-${randomUUID()}`;
  const flags = { config: file, host: '127.0.0.1', port, num_workers: availableParallelism() };
  const child = spawn(
    program,
    Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]),
    {
      cwd: folder,
      env: {
        ...OFFLINE,
        LITELLM_MASTER_KEY: key,
        LITELLM_MODE: 'PRODUCTION',
        LITELLM_LOG: 'ERROR',
      },
      stdio: ['ignore', 'ignore', 'inherit'],
    },
  );
  const exited = once(child, 'exit');
  try {
    const url = `http://127.0.0.1:${port}`;
    const deadline = performance.now() + START_MS;
    while (!(await isUp(url))) {
      if (child.exitCode !== null || performance.now() > deadline) {
        throw new Error('LiteLLM did not start');
      }
      await sleep(250);
    }
    return await work({ url, pid: child.pid!, headers: { authorization: `Bearer ${key}` } });
  } finally {
    child.kill();
    await exited;
  }
}

function configFor(upstream: string): object {
  const litellm_params = { model: `hosted_vllm/${MODEL}`, api_base: `${upstream}/v1` };
  return {
    model_list: [{ model_name: MODEL, litellm_params }],
    general_settings: { trusted_proxy_ranges: [], disable_error_logs: true },
    router_settings: { routing_strategy: 'simple-shuffle' },
    litellm_settings: {
      request_timeout: 600,
      set_verbose: false,
      json_logs: true,
      disable_hf_tokenizer_download: true,
    },
  };
}

function isUp(url: string): Promise<boolean> {
  return fetch(`${url}/health/liveliness`, { signal: AbortSignal.timeout(START_MS) }).then(
    ({ ok }) => ok,
    () => false,
  );
}
