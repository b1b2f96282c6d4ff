import { expect, it } from '@jest/globals';
import { relativeGap, scoring } from '../../../../test/engine-fixtures.js';
import { largestGap, randomAdapter } from '../../../../test/model-fixtures.js';
import { obtainModel } from '../../hub.js';
import { openModel } from '../../model.js';
import type { Tensor, Tensors } from '../../tensor.js';
import { loadTokenizer } from '../../tokenizer.js';
import type { Compute } from '../compute.js';
import { compile } from '../runtime.js';

it("gives ONNX Runtime's logprobs and LoRA gradients on a pretrained model", async () => {
  const model = await openModel(await obtainModel('HuggingFaceTB/SmolLM2-135M-Instruct'));
  const tokenizer = await loadTokenizer(model.dir);
  const sequences = ['def add(a, b):\n    return a + b', 'The capital of France is Paris.'].map(
    (text) => tokenizer.encode(text),
  );
  const { graph, feeds } = scoring(model, randomAdapter(model, 'adapter', 0.02), sequences);
  const on = async (engine: Compute['engine']): Promise<Tensors> => {
    const program = await compile(graph, model.weights, { engine, device: 'auto' });
    return program.run(feeds).finally(() => program.release());
  };
  const { logprobs, ...gradients } = await on('tfjs');
  const expected = await on('onnx');

  const names = Object.keys(gradients);
  const whole = (tensors: Tensors): Tensor => {
    const data = Float32Array.from(names.flatMap((name) => [...tensors[name]!.data]));
    return { data, shape: [data.length] };
  };
  expect(largestGap(logprobs!.data, expected.logprobs!.data)).toBeLessThan(1e-3);
  expect(names).toHaveLength(2 * 7 * model.config.layers);
  expect(relativeGap(whole(gradients), whole(expected))).toBeLessThan(1e-3);
  // A small matrix could be wrong unseen in the whole. Alone, rounding takes some to 1e-3.
  for (const name of names)
    expect(relativeGap(gradients[name]!, expected[name]!)).toBeLessThan(5e-3);
});
