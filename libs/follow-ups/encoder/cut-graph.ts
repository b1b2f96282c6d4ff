import protobuf from 'protobufjs';

// Fields of ONNX's file format, under their standard numbers. `bytes` passes a part through unread.
const { root } = protobuf.parse(
  `syntax = "proto2";
  message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated bytes opsets = 8; }
  message Graph {
    repeated bytes nodes = 1; optional string name = 2; repeated bytes initializers = 5;
    repeated bytes inputs = 11; repeated Value outputs = 12;
  }
  message Node { repeated string outputs = 2; }
  message Value { optional string name = 1; }`,
);
const ModelMessage = root.lookupType('Model');
const NodeMessage = root.lookupType('Node');

interface Model {
  graph: { nodes: Uint8Array[]; outputs: { name: string }[] };
}

/** The ONNX model that stops at the inner value `output`. A graph lists its nodes in running order. */
export function cutGraph(onnx: Uint8Array, output: string): Uint8Array {
  const model = ModelMessage.decode(onnx) as unknown as Model;
  const { graph } = model;
  const last = graph.nodes.findIndex((node) =>
    (NodeMessage.decode(node) as unknown as { outputs: string[] }).outputs.includes(output),
  );
  if (last < 0) throw new Error(`the encoder computes nothing named ${output}`);
  graph.nodes = graph.nodes.slice(0, last + 1);
  graph.outputs = [{ name: output }];
  return ModelMessage.encode(model).finish();
}
