// The built-in trainer against PyTorch with PEFT: the same update, from the same adapter and rows.
import { spawn } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { torchPython } from '../../infra/torch.js';
import { obtainModel } from '../../libs/model/hub.js';
import { readSafetensors } from '../../libs/model/safetensors.js';
import { packagePath } from '../../libs/package/paths.js';
import { withWorker, type Worker } from '../../libs/processes/worker.js';
import { median } from '../../libs/stats/median.js';
import { trainingSettings } from '../../libs/training/settings.js';
import { seconds, type Print } from './benchmark.js';
import { withFolder } from './product.js';
import type { BenchMethods, Shape } from './trainer-worker.js';

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const ROUNDS = 3;
const SHAPES: Record<string, Shape> = {
  tab: { rows: 48, prompt: 48, generated: 3 },
  chat: { rows: 6, prompt: 320, generated: 64 },
  long: { rows: 2, prompt: 896, generated: 128 },
};
const WORKER = { name: 'benchmark', entry: 'load-tests/bench/trainer-worker.js' };
const MAX_DISAGREEMENT = 1e-2;

export async function bench(
  print: Print,
): Promise<{ ratio: number; peak_gb: number; shapes: object }> {
  const [modelDir, python] = [await obtainModel(MODEL), await torchPython()];
  const shapes: Record<string, { ours: Figures; pytorch: Figures; ratio: number }> = {};
  for (const [name, shape] of Object.entries(SHAPES)) {
    const { ours, pytorch } = await withFolder((folder) =>
      withWorker(WORKER, new AbortController().signal, (worker: Worker<BenchMethods>) =>
        race(worker, { modelDir, python, shape, folder }),
      ),
    );
    shapes[name] = { ours, pytorch, ratio: ours.tokens_per_second / pytorch.tokens_per_second };
    print(`${name}: ours ${describe(ours)}; PyTorch ${describe(pytorch)}`);
  }
  const results = Object.values(shapes);
  return {
    ratio: Math.min(...results.map(({ ratio }) => ratio)),
    peak_gb: Math.max(...results.map(({ ours }) => ours.peak_gb)),
    shapes,
  };
}

interface Figures {
  tokens_per_second: number;
  peak_gb: number;
}

const describe = ({ tokens_per_second, peak_gb }: Figures): string =>
  `${tokens_per_second.toFixed(0)} tokens a second in ${peak_gb.toFixed(2)} GB`;

interface Course {
  modelDir: string;
  python: string;
  shape: Shape;
  folder: string;
}

async function race(
  worker: Worker<BenchMethods>,
  { modelDir, python, shape, folder }: Course,
): Promise<{ ours: Figures; pytorch: Figures }> {
  const at = (name: string): string => join(folder, name);
  for (const name of ['parent', 'ours']) await mkdir(at(name));
  const settings = trainingSettings.parse({
    steps_per_batch: 2,
    learning_rate: 1e-4,
    measured_rows: 16,
  });
  const workload = await worker.call('prepare', {
    modelDir,
    parentDir: at('parent'),
    settings,
    shape,
  });
  await writeFile(at('workload.json'), JSON.stringify(workload));

  const baseline = startBaseline(python, at('workload.json'), at('theirs'));
  try {
    await baseline.ask('ready');
    const [ours, theirs]: [number[], number[]] = [[], []];
    for (let round = 0; round <= ROUNDS; round++) {
      ours.push(await seconds(() => worker.call('update', undefined)));
      theirs.push(await seconds(() => baseline.ask('update')));
    }
    // A row's last token is only a target, and the first round is the warm-up.
    const tokens = shape.rows * (shape.prompt + shape.generated - 1);
    const figuresOf = (times: number[], peakBytes: number): Figures => ({
      tokens_per_second: tokens / median(times.slice(1)),
      peak_gb: peakBytes / 1e9,
    });
    const figures = {
      ours: figuresOf(ours, await worker.call('finish', at('ours'))),
      pytorch: figuresOf(theirs, await baseline.ask('finish')),
    };
    await checkAgreement(at('ours'), at('theirs'));
    return figures;
  } finally {
    baseline.stop();
  }
}

/** It answers each command with the peak of its memory in bytes. */
function startBaseline(
  python: string,
  workloadFile: string,
  outDir: string,
): { ask(command: string): Promise<number>; stop(): void } {
  const script = packagePath('load-tests', 'bench', 'trainer_baseline.py');
  const child = spawn(python, [script, workloadFile, outDir], {
    env: {
      ...process.env,
      HF_HUB_DISABLE_PROGRESS_BARS: '1',
      PYTHONPATH: packagePath('services', 'trainer-torch'),
    },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async ask(command) {
      child.stdin.write(`${command}\n`);
      const line = await lines.next();
      if (line.done) throw new Error('the PyTorch baseline ended early');
      return Number(line.value);
    },
    stop: () => void child.kill(),
  };
}

/** AdamW's first moments hold both steps' gradients. */
async function checkAgreement(oursDir: string, theirsDir: string): Promise<void> {
  const ours = await readSafetensors(join(oursDir, 'optimizer.safetensors'));
  const theirs = await readSafetensors(join(theirsDir, 'optimizer.safetensors'));
  let [difference, size] = [0, 0];
  for (const name of Object.keys(ours).filter((name) => name.endsWith('.exp_avg'))) {
    for (const [at, value] of theirs[name]!.data.entries()) {
      difference += (ours[name]!.data[at]! - value) ** 2;
      size += value ** 2;
    }
  }
  const relative = Math.sqrt(difference / size);
  if (!(relative < MAX_DISAGREEMENT)) throw new Error(`the two updates differ by ${relative}`);
}
