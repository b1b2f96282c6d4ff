// The model as the trainer sees it: examples in, logprobs or gradients out.
import type { Adapter } from '../model/adapter.js';
import { llamaFeeds } from '../model/feeds.js';
import type { Compute, Program } from '../model/graph/compute.js';
import { gradients } from '../model/graph/gradients.js';
import { apply, input, mul, type Feeds, type Graph, type Node } from '../model/graph/nodes.js';
import { compile } from '../model/graph/runtime.js';
import { llama } from '../model/llama.js';
import type { Model } from '../model/model.js';
import { mapValues, sizeOf, type Tensor, type Tensors } from '../model/tensor.js';
import type { Example } from './batch.js';
import {
  lessonWidth,
  type LessonInputs,
  type LossInputs,
  type LossTerms,
  type Objective,
} from './loss.js';

/** The loss's terms for each generated token in order, and the gradient of their summed loss. */
export type Backward = Record<keyof LossTerms, number[]> & { gradients: Tensors };

export interface PolicyOptions {
  readonly compute?: Compute;
  /** Holds one layer's values at a time, at the cost of a second forward pass. */
  readonly recomputes?: boolean;
}

const gradientName = (matrix: string): string => `gradient.${matrix}`;

/**
 * A compiled graph holds its own copy of the weights, so only one is kept at a time. Going from
 * `distributions` to `backward`, or back, costs a compilation.
 */
export class Policy {
  private readonly forwardGraph: Graph;
  private readonly backwardGraph: Graph;
  private loaded?: { graph: Graph; program: Program };

  constructor(
    readonly model: Model,
    objective: Objective,
    private readonly options: PolicyOptions = {},
  ) {
    const { logits, stream, matrices } = llama(model.config);
    const logprobs = apply('LogSoftmax', [mul(logits, input('inverse_temperatures'))]);
    const terms = objective(lossInputs(logprobs));
    const outputs: Record<string, Node> = { ...terms };
    const found = gradients(terms.loss, matrices, options.recomputes ? stream : []);
    // In the order that they become known, so that an engine frees each layer's values early.
    for (const [name, gradient] of Object.entries(found).reverse()) {
      outputs[gradientName(name)] = gradient;
    }
    this.forwardGraph = { logprobs };
    this.backwardGraph = outputs;
  }

  /** Where the last run took place. */
  get device(): Program['device'] | undefined {
    return this.loaded?.program.device;
  }

  /** For each generated token in order, the whole vocabulary's logprobs at its temperature. */
  async distributions(examples: readonly Example[], adapter: Adapter): Promise<Float32Array[]> {
    const { feeds, slots } = layOut(examples, adapter);
    const { data } = (await this.run(this.forwardGraph, feeds)).logprobs!;
    const size = this.model.config.vocabularySize;
    return slots.map((slot) => data.subarray(slot * size, (slot + 1) * size));
  }

  async backward(examples: readonly Example[], adapter: Adapter): Promise<Backward> {
    const { feeds, lossFeeds, slots } = layOut(examples, adapter);
    const lessons = lessonFeeds(examples, lessonWidth(this.model.config));
    const results = await this.run(this.backwardGraph, { ...feeds, ...lossFeeds, ...lessons });
    const perToken = (term: keyof LossTerms): number[] =>
      slots.map((slot) => results[term]?.data[slot] ?? 0);
    return {
      loss: perToken('loss'),
      ratio: perToken('ratio'),
      clipped: perToken('clipped'),
      hintKl: perToken('hintKl'),
      gradients: mapValues(adapter.matrices, (_, name) => results[gradientName(name)]!),
    };
  }

  /** Frees the weights until the next run. */
  async release(): Promise<void> {
    await this.loaded?.program.release();
    this.loaded = undefined;
  }

  private async run(graph: Graph, feeds: Feeds): Promise<Tensors> {
    if (this.loaded?.graph !== graph) {
      await this.release();
      this.loaded = {
        graph,
        program: await compile(graph, this.model.weights, this.options.compute),
      };
    }
    return this.loaded.program.run(feeds);
  }
}

function lossInputs(logprobs: Node): LossInputs & LessonInputs {
  const logprobsOf = (tokens: string): Node =>
    apply('GatherElements', [logprobs, input(tokens, 'int32')], { axis: 1 });
  return {
    trainerLogprobs: logprobsOf('targets'),
    servedLogprobs: input('served_logprobs'),
    anchorLogprobs: input('anchor_logprobs'),
    advantages: input('advantages'),
    isGenerated: input('is_generated'),
    studentLogprobs: logprobsOf('lesson_tokens'),
    teacherLogprobs: input('lesson_logprobs'),
    isTaught: input('is_taught'),
  };
}

/** Each generated token has a slot among the padded picks. The others hold zeros. */
function layOut(
  examples: readonly Example[],
  adapter: Adapter,
): { feeds: Feeds; lossFeeds: Feeds; slots: number[] } {
  const { feeds, picksPerRow } = llamaFeeds(examples, adapter);
  const slots = examples.flatMap(({ picks }, row) => picks.map((_, at) => row * picksPerRow + at));
  const size = examples.length * picksPerRow;

  const column = <Data extends Float32Array | Int32Array>(
    data: Data,
    valuesOf: (example: Example) => readonly number[],
  ): Tensor<Data> => {
    for (const [row, example] of examples.entries()) data.set(valuesOf(example), row * picksPerRow);
    return { data, shape: [size, 1] };
  };
  const floats = (): Float32Array => new Float32Array(size);

  return {
    slots,
    feeds: {
      ...feeds,
      inverse_temperatures: column(floats(), (row) => row.picks.map(() => 1 / row.temperature)),
    },
    lossFeeds: {
      targets: column(new Int32Array(size), (row) => row.targets),
      served_logprobs: column(floats(), (row) => row.servedLogprobs),
      anchor_logprobs: column(floats(), (row) => row.anchorLogprobs ?? []),
      advantages: column(floats(), (row) => row.picks.map(() => row.advantage)),
      is_generated: column(floats(), (row) => row.picks.map(() => 1)),
      is_taught: column(floats(), (row) => (row.lesson ? row.picks.map(() => 1) : [])),
    },
  };
}

/** In the slots of `layOut`, with `width` values in each. */
function lessonFeeds(examples: readonly Example[], width: number): Feeds {
  const picksPerRow = Math.max(...examples.map(({ picks }) => picks.length));
  const shape = [examples.length * picksPerRow, width];
  const tokens = new Int32Array(sizeOf(shape));
  const logprobs = new Float32Array(sizeOf(shape));
  for (const [row, { lesson }] of examples.entries()) {
    if (!lesson) continue;
    tokens.set(lesson.tokens, row * picksPerRow * width);
    logprobs.set(lesson.logprobs, row * picksPerRow * width);
  }
  return { lesson_tokens: { data: tokens, shape }, lesson_logprobs: { data: logprobs, shape } };
}
