import ts from 'typescript';
import { packagePath } from '../../libs/package/paths.js';
import type { Shape } from './shapes.js';

const ENTRY = packagePath('dist/libs/sdk/index.d.ts');
const HIDDEN = ts.ModifierFlags.Private | ts.ModifierFlags.Protected;

export interface SdkShapes {
  /** What a program can import as a value. */
  values: Record<string, Shape>;
  /** What it can import as a type. A generic one is described where it is used. */
  types: Record<string, Shape>;
}

/** The built SDK's declarations, as a product's compiler understands them. */
export function sdkShapes(): SdkShapes {
  const program = ts.createProgram([ENTRY], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2023.d.ts'],
    types: ['node'],
    typeRoots: [packagePath('node_modules/@types')],
  });
  const checker = program.getTypeChecker();
  const exported = checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(ENTRY)!)!)
    .map((symbol) => ({
      name: symbol.name,
      isTypeOnly: symbol.declarations?.some(ts.isTypeOnlyExportDeclaration),
      symbol: symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol,
    }));
  const types = exported
    .filter(({ symbol }) => symbol.flags & ts.SymbolFlags.Type)
    .map(({ name, symbol }) => ({ name, type: checker.getDeclaredTypeOfSymbol(symbol) }));
  const names = new Map(types.map(({ name, type }) => [type, name]));

  const isForeign = (symbol?: ts.Symbol) =>
    symbol?.declarations?.some((one) => one.getSourceFile().fileName.includes('/node_modules/'));

  function shapeOf(type: ts.Type, within: ts.Type[]): Shape {
    const name = names.get(type);
    if (name && within.length > 0) return { $ref: name };
    if (within.includes(type)) return { type: 'recursive' };
    const inner = (part: ts.Type) => shapeOf(part, [...within, type]);

    if (type.isUnion()) return { anyOf: type.types.map(inner) };
    if (type.isStringLiteral()) return { type: 'string', const: type.value };
    if (type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown)) return {};
    if (type.flags & ts.TypeFlags.Instantiable) {
      const constraint = checker.getBaseConstraintOfType(type);
      return constraint && constraint !== type ? inner(constraint) : { type: 'generic' };
    }
    if (!(type.flags & ts.TypeFlags.StructuredType)) return { type: checker.typeToString(type) };
    if (isForeign(type.symbol) && !type.symbol.name.startsWith('__')) {
      const [items] = checker.getTypeArguments(type as ts.TypeReference);
      return { type: type.symbol.name, items: items && inner(items) };
    }

    const members = checker.getPropertiesOfType(type).filter(isPublic);
    const values = type.getStringIndexType();
    const signatures = [...type.getCallSignatures(), ...type.getConstructSignatures()];
    return {
      type: signatures.length > 0 ? 'function' : 'object',
      ...fieldsOf(members, keyOf, inner),
      additionalProperties: values && inner(values),
      signatures: signatures.map((signature) => ({
        parameters: {
          type: 'arguments',
          ...fieldsOf(signature.parameters, (_, at) => `${at}`, inner),
        },
        result: inner(signature.getReturnType()),
      })),
    };
  }

  function isPublic({ name, valueDeclaration: node }: ts.Symbol): boolean {
    if (name === 'prototype' || name.startsWith('#')) return false;
    return !node || !(ts.getCombinedModifierFlags(node) & HIDDEN || isInherited(node));
  }

  function fieldsOf(
    symbols: readonly ts.Symbol[],
    key: (symbol: ts.Symbol, at: number) => string,
    inner: (type: ts.Type) => Shape,
  ): Shape {
    const isOptional = ({ flags, valueDeclaration: node }: ts.Symbol) =>
      flags & ts.SymbolFlags.Optional ||
      (node && ts.isParameter(node) && checker.isOptionalParameter(node));
    const fields = symbols.map((symbol, at) => ({ symbol, name: key(symbol, at) }));
    return {
      properties: Object.fromEntries(
        fields.map(({ symbol, name }) => [name, inner(checker.getTypeOfSymbol(symbol))]),
      ),
      required: fields.filter(({ symbol }) => !isOptional(symbol)).map(({ name }) => name),
    };
  }

  const values = exported.filter(
    (one) => !one.isTypeOnly && one.symbol.flags & ts.SymbolFlags.Value,
  );
  return {
    values: Object.fromEntries(
      values.map(({ name, symbol }) => [name, shapeOf(checker.getTypeOfSymbol(symbol), [])]),
    ),
    types: Object.fromEntries(types.map(({ name, type }) => [name, shapeOf(type, [])])),
  };
}

/** Such as `Error`'s `stack`. */
const isInherited = (node: ts.Node) => node.getSourceFile().fileName.includes('/node_modules/');

/** The compiler numbers a key such as `Symbol.asyncIterator` differently in every program. */
const keyOf = ({ name }: ts.Symbol) => name.replace(/^__(@\w+)@\d+$/, '$1');
