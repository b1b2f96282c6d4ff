import { inOrder, type Graph, type Node, type Operation } from '../nodes.js';

export interface Step {
  readonly operation: Operation;
  /** The inputs and results that no later step or output needs. */
  readonly spent: readonly Node[];
}

/** The order in which to run a graph's operations, so that few results are held at once. */
export function plan(graph: Graph): Step[] {
  const outputs = Object.values(graph);
  const depths = new Map<Node, number>();
  for (const node of inOrder(outputs)) {
    const operands = node.kind === 'operation' ? node.inputs : [];
    depths.set(node, 1 + Math.max(0, ...operands.map((operand) => depths.get(operand)!)));
  }
  // Asking for the first layer's gradient first would hold those of every activation until the end.
  const shallowFirst = outputs.toSorted((a, b) => depths.get(a)! - depths.get(b)!);
  const operations = inOrder(shallowFirst).filter((node) => node.kind === 'operation');

  const needed = new Set(outputs);
  const backwards = operations.reverse().map((operation) => {
    const spent = [...new Set(operation.inputs)].filter((node) => !needed.has(node));
    for (const node of spent) needed.add(node);
    return { operation, spent };
  });
  return backwards.reverse();
}
