import { parse, type ParserPlugin } from '@babel/parser';
import type { Node } from '@babel/types';
import type { Found } from './bodies.js';

/** The outermost functions that have a name. Throws a `SyntaxError`. */
export function javascriptFunctions(path: string, text: string): Found[] {
  const plugins: ParserPlugin[] = ['decorators', 'decoratorAutoAccessors'];
  if (/\.[cm]?tsx?$/.test(path)) plugins.push('typescript');
  // In a .ts file, `<T>x` is a cast.
  if (!/\.[cm]?ts$/.test(path)) plugins.push('jsx');
  const { program } = parse(text, {
    plugins,
    sourceType: 'unambiguous',
    errorRecovery: true,
    createParenthesizedExpressions: true,
    attachComment: false,
  });

  const found: Found[] = [];
  const visit = (node: Node, owners: string[], bound?: Node): void => {
    const body = bodyOf(node);
    const name = nameOf(node) ?? (bound && nameOf(bound));
    if (body && name) {
      const head = (bound ?? node).start!;
      found.push({ name: [...owners, name].join('.'), head, start: body.start!, end: body.end! });
      return;
    }
    const isOwner = /^(Class(Declaration|Expression)|ObjectExpression)$/.test(node.type);
    for (const child of Object.values(node).flat().filter(isNode)) {
      // A function that is called at once wraps a module, whatever it is named.
      if (node.type === 'CallExpression' && child === node.callee) visitWrapper(child, owners);
      else visit(child, isOwner && name ? [...owners, name] : owners, binds(node, child, bound));
    }
  };
  const visitWrapper = (callee: Node, owners: string[]): void =>
    callee.type === 'ParenthesizedExpression'
      ? visitWrapper(callee.expression, owners)
      : visit(bodyOf(callee) ?? callee, owners);
  visit(program, []);
  return found;
}

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'type' in value;
}

function bodyOf(node: Node): Node | undefined {
  return /^(Function(Declaration|Expression)|ArrowFunctionExpression|(Class(Private)?|Object)Method)$/.test(
    node.type,
  )
    ? (node as Node & { body: Node }).body
    : undefined;
}

/** The node that gives a child its name, as `const f =` does. */
function binds(parent: Node, child: Node, inherited?: Node): Node | undefined {
  switch (parent.type) {
    case 'ParenthesizedExpression':
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
      return inherited;
    case 'VariableDeclarator':
      return child === parent.init ? parent : undefined;
    case 'AssignmentExpression':
      return child === parent.right ? parent : undefined;
    case 'ObjectProperty':
    case 'ClassProperty':
    case 'ClassPrivateProperty':
      return child === parent.value ? parent : undefined;
    case 'ExportDefaultDeclaration':
      return parent;
    default:
      return undefined;
  }
}

function nameOf(node: Node): string | undefined {
  if (node.type === 'ExportDefaultDeclaration') return 'default';
  if (node.type === 'AssignmentExpression') {
    return spell(node.left)?.replace(/^(module\.)?exports\.|(?<=\.)prototype\./, '');
  }
  if ('key' in node) return spell(node.key);
  return 'id' in node && node.id ? spell(node.id) : undefined;
}

function spell(node: Node): string | undefined {
  switch (node.type) {
    case 'Identifier':
      return node.name;
    case 'StringLiteral':
      return node.value;
    case 'PrivateName':
      return `#${node.id.name}`;
    case 'MemberExpression':
      return [spell(node.object), spell(node.property)].filter(Boolean).join('.');
    default:
      return undefined;
  }
}
