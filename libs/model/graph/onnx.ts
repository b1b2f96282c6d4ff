import { dirname, relative } from 'node:path';
import protobuf from 'protobufjs';
import type { Model } from '../model.js';
import type { StoredTensor } from '../safetensors.js';
import { inOrder, type Attributes, type Graph, type Node } from './nodes.js';

const IR_VERSION = 11;
const OPSET = 23;
const ELEMENT_TYPE = { float32: 1, int32: 6, int64: 7, F32: 1, F16: 10, BF16: 16 };
const ATTRIBUTE_TYPE = { float: 1, integer: 2, integers: 7 };
const EXTERNAL = 1;

// The few fields of ONNX's file format that are used here, under their standard numbers.
const ModelMessage = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
    message Opset { optional int64 version = 2; }
    message Graph {
      repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12;
    }
    message Node {
      repeated string inputs = 1; repeated string outputs = 2; optional string operator = 4;
      repeated Attribute attributes = 5;
    }
    message Attribute {
      optional string name = 1; optional float real = 2; optional int64 integer = 3;
      repeated int64 integers = 8; optional int32 type = 20;
    }
    message Tensor {
      repeated int64 shape = 1; optional int32 elementType = 2; optional string name = 8;
      optional bytes bytes = 9; repeated Entry externalData = 13; optional int32 location = 14;
    }
    message Entry { optional string key = 1; optional string value = 2; }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 elementType = 1; }`,
  )
  .root.lookupType('Model');

/** The nearest folder above every weight file. Python's cache spreads a model's shards over several. */
export function weightsFolder(weights: Model['weights']): string {
  const paths = Object.values(weights).map(({ path }) => path);
  let folder = dirname(paths[0] ?? '.');
  while (paths.some((path) => relative(folder, path).startsWith('..'))) folder = dirname(folder);
  return folder;
}

/** An ONNX model whose weights are references into their files, from `weightsFolder`. */
export function encodeOnnx(graph: Graph, weights: Model['weights']): Uint8Array {
  const folder = weightsFolder(weights);
  const nodes: object[] = [];
  // Keyed by name, since a graph may mention one input or weight more than once.
  const inputs = new Map<string, object>();
  const initializers = new Map<string, object>();
  const names = new Map<Node, string>();

  const emit = (operator: string, from: string[], output: string, attributes = {}): string => {
    nodes.push({ operator, inputs: from, outputs: [output], attributes: encodeAll(attributes) });
    return output;
  };

  const define = (node: Node, id: string): string => {
    switch (node.kind) {
      case 'input':
        inputs.set(node.name, declare(node.name, node.type));
        return node.name;
      case 'constant': {
        const { data, shape } = node.value;
        const elementType = ELEMENT_TYPE[data.BYTES_PER_ELEMENT === 8 ? 'int64' : 'float32'];
        const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
        initializers.set(id, { name: id, shape, elementType, bytes });
        return id;
      }
      case 'weight': {
        const stored = weights[node.name];
        if (!stored) throw new Error(`the model has no weight named ${node.name}`);
        initializers.set(node.name, reference(node.name, stored, folder));
        if (stored.dtype === 'F32') return node.name;
        return emit('Cast', [node.name], id, { to: ELEMENT_TYPE.float32 });
      }
      case 'operation': {
        const operands = node.inputs.map((operand) => names.get(operand)!);
        return emit(node.operator, operands, id, node.attributes);
      }
    }
  };

  for (const node of inOrder(Object.values(graph))) names.set(node, define(node, `%${names.size}`));
  const outputs = Object.entries(graph).map(([name, node]) =>
    declare(emit('Identity', [names.get(node)!], name), 'float32'),
  );

  return ModelMessage.encode({
    irVersion: IR_VERSION,
    opsets: [{ version: OPSET }],
    graph: {
      name: 'onpolicy',
      nodes,
      initializers: [...initializers.values()],
      inputs: [...inputs.values()],
      outputs,
    },
  }).finish();
}

function declare(name: string, type: 'float32' | 'int32'): object {
  return { name, type: { tensor: { elementType: ELEMENT_TYPE[type] } } };
}

function reference(
  name: string,
  { path, offset, byteLength, dtype, shape }: StoredTensor,
  folder: string,
): object {
  const externalData = [
    { key: 'location', value: relative(folder, path) },
    { key: 'offset', value: String(offset) },
    { key: 'length', value: String(byteLength) },
  ];
  return { name, shape, elementType: ELEMENT_TYPE[dtype], location: EXTERNAL, externalData };
}

function encodeAll(attributes: Attributes): object[] {
  return Object.entries(attributes).map(([name, value]: [string, unknown]) => {
    if (Array.isArray(value)) return { name, type: ATTRIBUTE_TYPE.integers, integers: value };
    if (name === 'epsilon') return { name, type: ATTRIBUTE_TYPE.float, real: value };
    return { name, type: ATTRIBUTE_TYPE.integer, integer: Number(value) };
  });
}
