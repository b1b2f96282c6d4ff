import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { packagePath } from '../../libs/package/paths.js';
import { CORPUS_FOLDERS, HELD_OUT_FOLDERS, readCorpus } from './corpus.js';

const readJson = (path: string) => JSON.parse(readFileSync(packagePath(path), 'utf8'));
const packages = [CORPUS_FOLDERS, HELD_OUT_FOLDERS].flatMap((folders) => Object.keys(folders));

describe('the corpus', () => {
  it('comes from runtime dependencies', () => {
    const installed = Object.keys(readJson('package.json').dependencies);
    expect(installed).toEqual(expect.arrayContaining(packages));
  });

  it('holds out whole packages', () => {
    expect(new Set(packages).size).toBe(packages.length);
  });

  it('shares no package with what the tiny model was made from', () => {
    const { training, held_out } = readJson('models/tiny-code/sources.json');
    const seen = Object.keys({ ...training, ...held_out });
    expect(seen).toContain('eslint');
    expect(packages.filter((name) => seen.includes(name))).toEqual([]);
  });

  it('holds the files of every package as they are installed', () => {
    const files = [...readCorpus(), ...readCorpus(HELD_OUT_FOLDERS)];
    for (const name of packages) {
      const file = files.find(({ path }) => path.startsWith(`${name}/`))!;
      expect(file.text).toBe(readFileSync(packagePath('node_modules', file.path), 'utf8'));
    }
  });

  it('leaves out generated files', () => {
    const paths = readCorpus({ fastify: 'lib' }).map(({ path }) => path);
    expect(paths).toContain('fastify/lib/reply.js');
    expect(paths).not.toContain('fastify/lib/config-validator.js');
  });

  it('names a package that is missing', () => {
    expect(() => readCorpus({ '@onpolicy/absent': 'lib' })).toThrow(
      '@onpolicy/absent: run npm install',
    );
  });
});
