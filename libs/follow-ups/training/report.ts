import { existsSync } from 'node:fs';
import { access, constants, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { describeError, InputError } from '../../errors/errors.js';
import { Encoder } from '../encoder/encoder.js';
import { modelPath, readModels, SHIPPED_FOLDER, writeModel, type Kind } from '../model-folder.js';
import { featuresOf } from '../model.js';
import type { FollowUpSettings } from '../settings.js';
import { crossValidate, figuresOf, outcomesOf, type Figures } from './evaluate.js';
import { digestOf, readExamples, type Example } from './examples.js';
import { conversationsOf } from './folds.js';
import { trainModel, type Prepared } from './train.js';

const FEW_MESSAGES = 500;

export interface Result extends Figures {
  version: string;
  /** Once the model is loaded. Training does not measure it. */
  messages_per_second?: number;
}

export interface Report extends Record<Kind, Result | null> {
  messages: number;
  dissatisfied: number;
  conversations: number;
  /** What answering the file's own rate for every message would get. */
  constant_brier: number;
}

export interface Listener {
  progress: (stage: string) => void;
  warn: (message: string) => void;
}

export interface Training extends Pick<FollowUpSettings, 'classifier'> {
  out: string;
  repeats: number;
  modelWritten: boolean;
}

/** How the models of these settings do on a labelled file. */
export async function evaluateFile(
  path: string,
  settings: FollowUpSettings,
  listener: Listener,
): Promise<Report> {
  const { examples } = await readExamples(path);
  const models = readModels(settings);
  const report = emptyReport(examples);
  if (report.dissatisfied === 0 || report.dissatisfied === report.messages) {
    listener.warn('every message has the same label, so there is no AUC');
  }
  if (models.small.model.trained_on === digestOf(examples)) {
    listener.warn(
      'the models were trained on these very messages, so the figures flatter them; "follow-ups train" cross-validates',
    );
  }
  const embedded = models.encoder && (await embed(examples, settings.classifier, listener));
  for (const kind of ['encoder', 'small'] as const) {
    const used = kind === 'encoder' ? embedded : { embeddings: undefined, ms: 0 };
    if (!used) continue;
    const { model, version } = models[kind]!;
    const began = performance.now();
    const outcomes = outcomesOf(model, prepare(examples, used.embeddings));
    // Each message was scored twice: with its reply, and without.
    const ms = used.ms + (performance.now() - began) / 2;
    const messages_per_second = Math.round((1000 * examples.length) / ms);
    report[kind] = { version, ...figuresOf(outcomes), messages_per_second };
  }
  return report;
}

/** Writes models trained on a whole labelled file, and reports their cross-validated figures. */
export async function trainOnFile(
  path: string,
  { out, classifier, repeats, modelWritten }: Training,
  listener: Listener,
): Promise<Report> {
  const examples = await readTrainingExamples(path, listener);
  const written = modelWritten ? await modelWrittenExamples() : [];
  await makeFolder(out);
  const all = [...examples, ...written];
  const embedded = classifier === 'small' ? null : await embed(all, classifier, listener);
  if (!embedded && existsSync(modelPath(out, 'encoder'))) {
    throw new InputError(
      `${modelPath(out, 'encoder')} would outrank the new small model; remove it, or choose another folder`,
    );
  }

  const trained = (embedded ? (['encoder', 'small'] as const) : (['small'] as const)).map(
    (kind) => {
      listener.progress(`cross-validating and training the ${kind} model`);
      const prepared = prepare(all, kind === 'encoder' ? embedded?.embeddings : undefined);
      const [real, extra] = [prepared.slice(0, examples.length), prepared.slice(examples.length)];
      const figures = figuresOf(crossValidate(real, extra, repeats));
      return { kind, figures, model: trainModel(real, extra) };
    },
  );
  const report = emptyReport(examples);
  for (const { kind, figures, model } of trained) {
    report[kind] = { version: await writeModel(out, kind, model), ...figures };
  }
  return report;
}

/** Plain complaints and their look-alikes, which are rare among real messages. For training only. */
export async function modelWrittenExamples(): Promise<Example[]> {
  return (await readExamples(join(SHIPPED_FOLDER, 'model-written.jsonl'))).examples;
}

export function prepare(examples: Example[], embeddings?: Float32Array[]): Prepared[] {
  return examples.map((example, at) => ({ ...example, ...featuresOf(example, embeddings?.[at]) }));
}

async function readTrainingExamples(path: string, { warn }: Listener): Promise<Example[]> {
  const { examples, ungrouped } = await readExamples(path);
  for (const wanted of [0, 1]) {
    const { length } = conversationsOf(examples.filter(({ label }) => label === wanted));
    if (length < 2) {
      throw new InputError(
        `training needs both labels, each in at least 2 conversations, but ${path} has label ${wanted} in ${length}`,
      );
    }
  }
  if (ungrouped > 0) {
    warn(
      `${ungrouped} messages name no conversation, so folds may split one and flatter the model`,
    );
  }
  if (examples.length < FEW_MESSAGES) {
    warn(
      `${examples.length} messages are few: "follow-ups evaluate" shows if the shipped models do better`,
    );
  }
  return examples;
}

async function makeFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new InputError(`cannot write to the folder ${folder}: ${describeError(error)}`);
  }
}

/** Null when the encoder cannot be had and `classifier` allows going on without it. */
async function embed(
  examples: Example[],
  classifier: FollowUpSettings['classifier'],
  { progress, warn }: Listener,
): Promise<{ embeddings: Float32Array[]; ms: number } | null> {
  const encoder = new Encoder();
  try {
    progress('loading the encoder');
    await encoder.load(warn);
    progress(`embedding ${examples.length} messages`);
    const began = performance.now();
    const embeddings = await encoder.embed(examples.map(({ text }) => text));
    return { embeddings, ms: performance.now() - began };
  } catch (error) {
    if (classifier === 'encoder') throw error;
    warn(`going on with the small model alone: ${describeError(error)}`);
    return null;
  } finally {
    await encoder.stop();
  }
}

function emptyReport(examples: Example[]): Report {
  const dissatisfied = examples.filter(({ label }) => label === 1).length;
  const rate = dissatisfied / examples.length;
  return {
    messages: examples.length,
    dissatisfied,
    conversations: conversationsOf(examples).length,
    constant_brier: rate * (1 - rate),
    encoder: null,
    small: null,
  };
}
