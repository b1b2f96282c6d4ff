// Writes libs/records/types.ts from the Avro schemas. With --check, fails if that file is stale.
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { packagePath } from '../libs/package/paths.js';
import { schemas, topicsOf, type AvroRecord, type AvroType } from '../libs/records/schemas.js';

const primitives = {
  string: 'string',
  bytes: 'Buffer',
  boolean: 'boolean',
  int: 'number',
  long: 'number',
  double: 'number',
};

const pascalCase = (name: string): string =>
  name.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());

const comment = (doc?: string): string => (doc ? `/** ${doc} */\n` : '');

const declarations = new Map<string, string>();

function declare(record: AvroRecord, tag = ''): string {
  const name = pascalCase(record.name);
  const fields = record.fields.map((f) => `${comment(f.doc)}${f.name}: ${typeOf(f.type)};\n`);
  declarations.set(
    name,
    `${comment(record.doc)}export interface ${name} {\n${tag}${fields.join('')}}`,
  );
  return name;
}

function typeOf(type: AvroType): string {
  if (typeof type === 'string') return primitives[type];
  if (Array.isArray(type)) return `${typeOf(type[1])} | null`;
  switch (type.type) {
    case 'long':
      return 'number';
    case 'array':
      return `${typeOf(type.items)}[]`;
    case 'map':
      return `Record<string, ${typeOf(type.values)}>`;
    case 'enum':
      return type.symbols.map((symbol) => `'${symbol}'`).join(' | ');
    case 'record':
      return declare(type);
  }
}

const topics = [...new Set(schemas.flatMap(topicsOf))].map((topic) => {
  const names = schemas
    .filter((schema) => topicsOf(schema).includes(topic))
    .map((schema) => declare(schema, `type: '${schema.name}';\n`));
  return `'${topic}': ${names.join(' | ')};`;
});

const path = packagePath('libs/records/types.ts');
const source = await format(
  [
    '// Generated from schemas/*.avsc by `npm run schemas`. Times are epoch milliseconds.',
    `/** What each topic holds. */\nexport interface Topics {\n${topics.join('\n')}\n}`,
    ...declarations.values(),
  ].join('\n\n'),
  { ...(await resolveConfig(path)), filepath: path },
);

if (!process.argv.includes('--check')) writeFileSync(path, source);
else if (readFileSync(path, 'utf8') !== source) {
  process.stderr.write('libs/records/types.ts differs from the schemas: run `npm run schemas`\n');
  process.exitCode = 1;
}
