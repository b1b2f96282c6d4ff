// What an embedding is. A model's weights mean something for these files and these choices alone.

export interface PinnedFile {
  repository: string;
  revision: string;
  path: string;
  bytes: number;
  sha256: string;
}

const SOURCE = {
  repository: 'Xenova/all-MiniLM-L6-v2',
  revision: '751bff37182d3f1213fa05d7196b954e230abad9',
};

/** Not the quantised file: it takes its scales from the whole batch, so neighbours move a score. */
export const WEIGHTS: PinnedFile = {
  ...SOURCE,
  path: 'onnx/model.onnx',
  bytes: 90_387_606,
  sha256: '759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e',
};

export const TOKENIZER: PinnedFile = {
  ...SOURCE,
  path: 'tokenizer.json',
  bytes: 711_661,
  sha256: 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
};

/** Of six. The last two were trained to keep a sentence's topic, and lose much of its stance. */
export const LAYERS = 4;
export const HIDDEN_SIZE = 384;

/** The mean state of all tokens, then that of the opening ones, where "no," and "why did" stand. */
export const EMBEDDING_SIZE = 2 * HIDDEN_SIZE;
export const OPENING_TOKENS = 4;

export const HEAD_TOKENS = 96;
export const TAIL_TOKENS = 32;

export const ENCODER_ID = [
  `${SOURCE.repository}@${WEIGHTS.sha256.slice(0, 12)}`,
  `${LAYERS} layers`,
  `${HEAD_TOKENS}+${TAIL_TOKENS} tokens`,
  `opening of ${OPENING_TOKENS}`,
].join(', ');
