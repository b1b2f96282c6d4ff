import { add, constant, inOrder, mul, type Node, type Operation } from './nodes.js';

/**
 * Gradient checkpointing. The kept nodes, all of one shape, cut a graph into stretches. A backward
 * pass reads a copy of each stretch, so the forward pass's own values can be freed at once.
 */
export class Replay {
  private readonly kept: ReadonlySet<Node>;
  /** Whatever follows from a kept node. The rest, such as masks and weights, is shared. */
  private readonly derived: Set<Node>;
  private stretch?: { gradient: Node; copies: Map<Node, Node> };

  constructor(loss: Node, kept: readonly Node[]) {
    this.kept = new Set(kept);
    this.derived = new Set(kept);
    for (const node of inOrder([loss])) {
      if (node.kind !== 'operation') continue;
      if (node.inputs.some((operand) => this.derived.has(operand))) this.derived.add(node);
    }
  }

  /** Call it on each operation from last to first. Gives the one whose values its rule should read. */
  reach(operation: Operation, gradient: Node): Operation {
    if (!this.kept.has(operation)) return this.copyOf(operation) as Operation;
    this.stretch = { gradient, copies: new Map() };
    return this.again(operation);
  }

  private again(operation: Operation): Operation {
    return { ...operation, inputs: operation.inputs.map((operand) => this.copyOf(operand)) };
  }

  private copyOf(node: Node): Node {
    if (!this.stretch || !this.derived.has(node)) return node;
    const { gradient, copies } = this.stretch;
    // Adding zero times the gradient stops an engine from merging the copy with the original, or
    // from running it before the backward pass has come this far.
    const copy =
      copies.get(node) ??
      (this.kept.has(node) ? add(node, mul(gradient, constant(0))) : this.again(node as Operation));
    copies.set(node, copy);
    return copy;
  }
}
