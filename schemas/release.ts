// Adds the schemas that have a new id to released.jsonl, unless a change would break something.
import { appendFileSync } from 'node:fs';
import { released, RELEASED_FILE, schemas } from '../libs/records/schemas.js';
import { findBreaks } from '../libs/registry/compatibility.js';

const breaks = findBreaks(schemas, released);
if (breaks.length > 0) {
  process.stderr.write(`${breaks.join('\n')}\n`);
  process.exitCode = 1;
} else {
  const lines = schemas
    .filter((schema) => released.every(({ schema_id }) => schema_id !== schema.schema_id))
    .map((schema) =>
      JSON.stringify(schema, (key, value: unknown) => (key === 'doc' ? undefined : value)),
    );
  appendFileSync(RELEASED_FILE, lines.map((line) => `${line}\n`).join(''));
}
