// What test/python/reference.py is asked about.
import type { Chat } from '../libs/model/tokenizer.js';

const CODE = `def merge(left: list[int], right: list[int]) -> list[int]:
    """Both are sorted ."""
    out = []
    while left and right:
        out.append((left if left[0] <= right[0] else right).pop(0))
    return out + left + right  # 1234567 isn't special
`;

export const TEXTS = [
  CODE,
  "const π = 3.14159e-10; // I'LL do it, they'Re sure, DON'T\r\n\tif (a !== b) { x ??= `${y}`; }",
  'Café, cafe\u0301, ß İ ﬁ, 你好，世界。 привет नमस्ते مرحبا ١٢٣ ½ ²',
  '👩‍👩‍👧 🇳🇴 👍🏽 𝒳 \ufffd',
  ' leading, trailing  ',
  '\n\n\n    \t\t \n  x\u00a0\u00a0y\u2003z\u3000\u2028\u000b\u000c',
  'a\u0085\u0085b \u0085c \ufeffd\ufeff\ufeff e \u001c\u001ff\u0000',
  '\ufeffimport os',
  '<|im_start|>user\nhi<|im_end|> <|endoftext|>x </s> a<s>b <|im_start',
  ' ',
  '',
];

/** Of unlike lengths, so that one is padded. */
export const SCORED = [CODE, 'The capital of Norway is Oslo. 你好'];

const call = {
  function: { name: 'read', arguments: { path: 'é<b>.ts', lines: [1, 2], all: true } },
};
const properties = { path: { type: 'string', description: "a file's <path> & é", default: null } };
const parameters = { type: 'object', properties, required: [], extra: {} };

/** Only the last has tools. */
export const CHATS = [
  { messages: [{ role: 'user', content: 'Say hi.' }] },
  {
    messages: [
      { role: 'system', content: 'Be brief.\n' },
      { role: 'user', content: `  Explain:\n${CODE}` },
      { role: 'assistant', content: 'It merges 两个 lists.' },
      { role: 'user', content: '' },
    ],
  },
  {
    messages: [
      { role: 'user', content: 'Open it.' },
      { role: 'assistant', content: '', ...{ tool_calls: [call] } },
      { role: 'tool', content: 'empty' },
    ],
    tools: [{ type: 'function', function: { name: 'read', parameters } }],
  },
] satisfies Chat[];

function small(dtype: string, config: object, max_shard_size = '1GB') {
  const sizes = { hidden_size: 48, intermediate_size: 40, num_hidden_layers: 2 };
  const heads = { num_attention_heads: 4, num_key_value_heads: 2 };
  return { dtype, max_shard_size, config: { ...sizes, ...heads, ...config } };
}

export const RANDOM_MODELS = {
  'sharded Qwen2': small(
    'bfloat16',
    { model_type: 'qwen2', tie_word_embeddings: true, rope_theta: 1e6 },
    '20KB',
  ),
  // Its wavelengths fall below, within and above the band that is blended.
  'Llama with llama3 rope': small('float32', {
    model_type: 'llama',
    rope_scaling: {
      ...{ rope_type: 'llama3', factor: 8, low_freq_factor: 1, high_freq_factor: 4 },
      original_max_position_embeddings: 64,
    },
  }),
  'Llama with linear rope and biases': small('float16', {
    ...{ model_type: 'llama', attention_bias: true, mlp_bias: true },
    rope_scaling: { rope_type: 'linear', factor: 4 },
  }),
  Mistral: small('bfloat16', { model_type: 'mistral', sliding_window: null, head_dim: 8 }),
};
