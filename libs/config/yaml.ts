import { LineCounter, parseDocument, type YAMLError } from 'yaml';
import { InputError } from '../errors/errors.js';

/** Where the parser's message goes on to quote the text: after a colon, or as an escape or a tag. */
const QUOTATION = /((?<=[\w)]): | ?[\\!%]).*/s;

/** A fault is told by its place, and never by its text, which may be a password. */
export function parseYaml(text: string, schema: 'core' | 'failsafe' = 'core'): unknown {
  const lineCounter = new LineCounter();
  const options = { merge: true, prettyErrors: false, logLevel: 'error', lineCounter } as const;
  // Left alone, the schema follows a `%YAML` directive.
  const document = parseDocument(text, schema === 'core' ? options : { ...options, schema });
  const describe = ({ message, pos }: YAMLError): string => {
    const { line, col } = lineCounter.linePos(pos[0]);
    return `${message.replace(QUOTATION, '')} at line ${line}, column ${col}`;
  };
  if (document.errors[0]) throw new InputError(describe(document.errors[0]));
  if (schema === 'core') for (const one of document.warnings) process.emitWarning(describe(one));
  try {
    return document.toJS();
  } catch (error) {
    const cause = (error as Error).message.replace(QUOTATION, '');
    throw new InputError(`${cause}; a value that begins with * needs quotes`);
  }
}
