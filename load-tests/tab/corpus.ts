import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, posix, sep } from 'node:path';

export interface SourceFile {
  /** The package's name, then the path inside it. */
  readonly path: string;
  readonly text: string;
}

/**
 * Where each package keeps its source. All are runtime dependencies, so they are there wherever
 * onpolicy is installed, and the tiny model has seen none of them.
 */
export const CORPUS_FOLDERS: Readonly<Record<string, string>> = {
  '@nestjs/core': '.',
  avsc: 'lib',
  commander: 'lib',
  fastify: 'lib',
  pino: 'lib',
};

/** Other packages, which nobody types while a model trains. */
export const HELD_OUT_FOLDERS: typeof CORPUS_FOLDERS = {
  'csv-parse': 'lib',
  kafkajs: 'src',
  'prom-client': 'lib',
  protobufjs: 'src',
};

const GENERATED = /^.*(auto-?generated|do not edit)/i;

/** The files that simulated users type, in the same order on every machine. */
export function readCorpus(folders = CORPUS_FOLDERS): SourceFile[] {
  return Object.entries(folders).flatMap(([name, folder]) => {
    const root = join(packageFolder(name), folder);
    return readdirSync(root, { recursive: true, encoding: 'utf8' })
      .map((path) => path.replaceAll(sep, '/'))
      .filter((path) => path.endsWith('.js') && !path.split('/').includes('node_modules'))
      .sort()
      .map((path) => ({
        path: posix.join(name, folder, path),
        text: readFileSync(join(root, path), 'utf8'),
      }))
      .filter(({ text }) => !GENERATED.test(text));
  });
}

/** Walks Node's search path, since a package's `exports` may hide its package.json. */
function packageFolder(name: string): string {
  const searchPath = createRequire(import.meta.url).resolve.paths(name) ?? [];
  const folder = searchPath
    .map((modules) => join(modules, name))
    .find((candidate) => existsSync(join(candidate, 'package.json')));
  if (folder === undefined) {
    throw new Error(`The simulated users type the source of ${name}: run npm install to get it`);
  }
  return folder;
}
