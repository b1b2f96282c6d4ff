import { parser } from '@lezer/python';
import type { Found } from './bodies.js';

type Node = ReturnType<typeof parser.parse>['topNode'];

/** The functions and methods that lie in no other function. A docstring is no part of a body. */
export function pythonFunctions(text: string): Found[] {
  // The grammar takes neither a byte order mark nor a carriage return. A space keeps the offsets.
  let source = text.replace(/^\uFEFF/, '\n').replaceAll('\r\n', ' \n');
  const found: Found[] = [];
  /** False once it has blanked a body that misled the parser, so that the rest is to be parsed again. */
  const visit = (node: Node, owners: string[]): boolean => {
    const isFunction = node.name === 'FunctionDefinition';
    const id = isFunction || node.name === 'ClassDefinition' ? node.getChild('VariableName') : null;
    const names = id ? [...owners, text.slice(id.from, id.to)] : owners;
    if (!isFunction) {
      for (let child = node.firstChild; child; child = child.nextSibling) {
        if (!visit(child, names)) return false;
      }
      return true;
    }
    const body = node.getChild('Body');
    const [first] = body?.getChildren('Statement') ?? [];
    if (!body || !first || node.from < (found.at(-1)?.end ?? 0)) return true;
    const isDocstring = first.name === 'ExpressionStatement' && first.firstChild?.name === 'String';
    const start = isDocstring ? first.to : body.from + 1;
    const end = endOfBlock(source, node.from);
    if (start >= end) return true;
    found.push({ name: names.join('.'), head: node.from, start, end });
    if (body.to >= end && !/^\s*[^\s#]/m.test(source.slice(end, body.to))) return true;
    source = source.slice(0, body.from) + ':0'.padEnd(end - body.from) + source.slice(end);
    return false;
  };
  while (!visit(parser.parse(source).topNode, []));
  return found;
}

/** A string, a comment, a continued line, a line break with its indent, or any other character. */
const TOKEN =
  /("""|''')(?:\\[^]|[^\\])*?\1|(["'])(?:\\ ?[^]|[^\\\n])*?\2|#(?:.*\S)?|\\ ?\n|\n[ \t]*(?=\S)|\S/g;

/**
 * Where the block that begins at `head` ends, by its indent. The grammar lacks some of today's
 * Python, such as `with (a as b, c as d)`, and after that it may run on to the end of the file.
 */
function endOfBlock(source: string, head: number): number {
  const indent = head - source.lastIndexOf('\n', head - 1) - 1;
  const tokens = new RegExp(TOKEN);
  tokens.lastIndex = head;
  let [end, depth, isOutside] = [head, 0, false];
  for (const { 0: token, index } of source.matchAll(tokens)) {
    if (token[0] === '\n') isOutside = depth === 0 && token.length - 1 <= indent;
    else if (!isOutside) end = index + token.length;
    else if (token[0] !== '#') break;
    depth += Number('([{'.includes(token)) - Number(')]}'.includes(token));
  }
  return end;
}
