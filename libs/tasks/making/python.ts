import { parser } from '@lezer/python';
import type { Found } from './bodies.js';

type Node = ReturnType<typeof parser.parse>['topNode'];

/** The functions and methods that lie in no other function. A docstring is no part of a body. */
export function pythonFunctions(text: string): Found[] {
  const found: Found[] = [];
  const visit = (node: Node, owners: string[]): void => {
    const isFunction = node.name === 'FunctionDefinition';
    const id = isFunction || node.name === 'ClassDefinition' ? node.getChild('VariableName') : null;
    const names = id ? [...owners, text.slice(id.from, id.to)] : owners;
    if (!isFunction) {
      for (let child = node.firstChild; child; child = child.nextSibling) visit(child, names);
      return;
    }
    const body = node.getChild('Body');
    const [first] = body?.getChildren('Statement') ?? [];
    if (!body || !first) return;
    const isDocstring = first.name === 'ExpressionStatement' && first.firstChild?.name === 'String';
    const start = isDocstring ? first.to : body.from + 1;
    const end = body.from + text.slice(body.from, body.to).trimEnd().length;
    if (start < end) found.push({ name: names.join('.'), head: node.from, start, end });
  };
  // The grammar takes neither a byte order mark nor a carriage return. A space keeps the offsets.
  visit(parser.parse(text.replace(/^\uFEFF/, '\n').replaceAll('\r\n', ' \n')).topNode, []);
  return found;
}
