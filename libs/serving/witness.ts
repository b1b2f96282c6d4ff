import { copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { CONFIG_FILE, WEIGHTS_FILE } from '../model/adapter.js';
import { readJson, required } from '../model/files.js';
import { seededRandom } from '../model/random.js';
import { readSafetensors, writeSafetensors } from '../model/safetensors.js';
import { mapValues } from '../model/tensor.js';

/** About what it adds to each output of a projection, whose inputs are of size 1. */
const STRENGTH = 3;

const scaling = z.object({ r: z.number().positive(), lora_alpha: z.number().positive() });

/**
 * Writes an adapter with another's configuration, tensor names and shapes, but with values that no
 * model could be indifferent to. Gives whether the original changes anything at all.
 */
export async function writeWitness(original: string, folder: string): Promise<boolean> {
  const [config, weights] = [join(original, CONFIG_FILE), join(original, WEIGHTS_FILE)];
  const { r, lora_alpha } = await required(config, readJson(config, scaling));
  const tensors = await required(weights, readSafetensors(weights));
  const random = seededRandom('witness');
  const witness = mapValues(tensors, (tensor, name) => {
    if (!/lora_[AB]/.test(name)) return tensor;
    const gain = name.includes('lora_B') ? (STRENGTH * r) / lora_alpha : 1;
    const bound = gain * Math.sqrt(3 / tensor.shape.at(-1)!);
    return { ...tensor, data: tensor.data.map(() => (2 * random() - 1) * bound) };
  });
  await mkdir(folder, { recursive: true });
  await copyFile(config, join(folder, CONFIG_FILE));
  await writeSafetensors(join(folder, WEIGHTS_FILE), witness);
  return Object.entries(tensors).some(
    ([name, { data }]) => !name.includes('lora_A') && data.some((value) => value !== 0),
  );
}
