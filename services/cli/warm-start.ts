import { constants, existsSync } from 'node:fs';
import { access, mkdir, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { Command } from 'commander';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { obtainModel } from '../../libs/model/hub.js';
import { decodeText } from '../../libs/text/decode.js';
import { warmStartInWorker } from '../../libs/training/train-in-worker.js';
import { configOf } from './configured.js';
import { downloadBar } from './download-bar.js';
import { integer } from './options.js';
import { interruption, note, print, printJson } from './terminal.js';

export const WARM_START_STEPS = 64;

interface WarmStartOptions {
  config?: string;
  model?: string;
  out: string;
  steps: number;
  json?: boolean;
}

async function warmStart(files: string[], options: WarmStartOptions): Promise<void> {
  const { source, engine, device } = configOf(options, { model: { source: options.model } }).model;
  if (!source) throw new InputError('a warm start needs a model: pass --model');
  const outDir = resolve(options.out);
  await checkOut(outDir);
  const texts: string[] = [];
  for (const file of files) texts.push(await readText(file));

  const modelDir = await obtainModel(source, downloadBar(), { weights: true, copies: 1, device });
  note(`Training for ${options.steps} steps.`);
  const job = { modelDir, texts, outDir, steps: options.steps, seed: 0 };
  await warmStartInWorker({ ...job, compute: { engine, device } }, interruption().signal);
  if (options.json) printJson({ out: outDir });
  else print(`Wrote a model that can stay silent. Serve and train it with --model ${outDir}`);
}

/** The model is written last, which is too late to learn that it cannot be. */
async function checkOut(dir: string): Promise<void> {
  if (existsSync(dir)) throw new InputError(`${dir} exists already; give a new folder`);
  try {
    await mkdir(dirname(dir), { recursive: true });
    await access(dirname(dir), constants.W_OK);
  } catch (error) {
    throw new InputError(`${dir} cannot be written: ${describeError(error)}`);
  }
}

async function readText(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new InputError(`${file} cannot be read: ${describeError(error)}`);
  });
  const text = decodeText(bytes);
  if (text.isWellFormed() && !text.includes('\0')) return text;
  throw new InputError(`${file} is not a text file`);
}

export function warmStartCommand(): Command {
  return new Command('warm-start')
    .description('give a pretrained model the choice to suggest nothing')
    .argument('<files...>', 'text like that which the model will complete')
    .requiredOption('--out <dir>', 'a new folder for the resulting model')
    .option('--model <id|dir>', 'a Hugging Face id, or a folder (default: model.source)')
    .option('--config <file>', 'a YAML file of settings')
    .option('--steps <n>', 'how many optimiser steps', integer(1, 10_000), WARM_START_STEPS)
    .option('--json', 'print JSON')
    .action(warmStart);
}
