// The sampler's memory and CPU time while many adapters take turns: MODEL [ADAPTERS] [MAX_ADAPTERS].
// It reads the peaks from /proc, so it needs Linux.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { initialAdapter, writeAdapter } from '../libs/model/adapter.js';
import { obtainModel } from '../libs/model/hub.js';
import { openModel } from '../libs/model/model.js';
import { Turnstile } from '../libs/processes/turnstile.js';
import { trainingSettings } from '../libs/training/settings.js';
import { startSampler } from '../services/sampler/sampler.js';

const CLIENTS = 16;
const REQUESTS = 200;

const [source = 'models/tiny-code', count = '200', most = '8'] = process.argv.slice(2);
const model = await openModel(await obtainModel(source));
const { lora_rank: rank } = trainingSettings.parse({});
const folder = await mkdtemp(join(tmpdir(), 'onpolicy-adapters-'));

const pids = [process.pid];
const write = (line: string): void => {
  const { model_pid } = JSON.parse(line) as { model_pid?: number };
  if (model_pid) pids.push(model_pid);
};
const logger = pino({}, { write });
const sampler = await startSampler({
  modelDir: model.dir,
  maxAdapters: Number(most),
  port: 0,
  logger,
});

async function post(route: string, body: object): Promise<void> {
  const headers = { 'content-type': 'application/json' };
  const init = { method: 'POST', headers, body: JSON.stringify(body) };
  const response = await fetch(`${sampler.url}/v1/${route}`, init);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
}

async function peakMegabytes(pid: number): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8');
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)![1]) / 1024);
}

try {
  // What the weights are changes neither figure, so all are read from one folder.
  await writeAdapter(folder, initialAdapter(model.config, { rank, alpha: rank, seed: 1 }), model);
  for (let at = 0; at < Number(count); at++)
    await post('load_lora_adapter', { lora_name: `a${at}`, lora_path: folder });
  const clients = new Turnstile(CLIENTS);
  const began = process.cpuUsage();
  await Promise.all(
    Array.from({ length: REQUESTS }, (_, at) => {
      const request = { model: `a${at % Number(count)}`, prompt: 'const', max_tokens: 1 };
      return clients.run(() => post('completions', request));
    }),
  );
  const { user, system } = process.cpuUsage(began);
  const server_cpu_ms_per_request = Math.round((user + system) / 1000 / REQUESTS);
  const [server_mb, model_mb] = await Promise.all(pids.map(peakMegabytes));
  console.log(JSON.stringify({ count, most, server_mb, model_mb, server_cpu_ms_per_request }));
} finally {
  await sampler.stop();
  await rm(folder, { recursive: true, force: true });
}
