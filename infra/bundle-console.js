// Bundles the console's page into dist/console/, unless nothing that went into it has changed.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

process.chdir(dirname(import.meta.dirname));

const PAGE = 'services/console/page';
const OUT = 'dist/console';
const STAMP = 'dist/.console-inputs.json';

function hashOf(paths) {
  const hash = createHash('sha256');
  for (const path of paths) hash.update(existsSync(path) ? readFileSync(path) : 'absent');
  return hash.digest('hex');
}

function isUpToDate() {
  if (!existsSync(STAMP)) return false;
  const { paths, hash } = JSON.parse(readFileSync(STAMP, 'utf8'));
  return hashOf(paths) === hash;
}

const packageOf = (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

async function bundle() {
  const { build } = await import('esbuild');
  const { metafile } = await build({
    entryPoints: [`${PAGE}/main.tsx`, `${PAGE}/icon.svg`],
    loader: { '.svg': 'copy' },
    outdir: OUT,
    bundle: true,
    minify: true,
    target: 'es2023',
    metafile: true,
    logLevel: 'warning',
  });
  const used = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const packages = [...new Set(used.flatMap((path) => packageOf(path) ?? []))].sort();
  writeFileSync(`${OUT}/licenses.txt`, packages.map(noticeOf).join(`\n\n${'-'.repeat(80)}\n\n`));

  const paths = [
    ...['infra/bundle-console.js', 'package-lock.json', `${PAGE}/tsconfig.json`],
    ...Object.keys(metafile.inputs).filter((path) => !packageOf(path)),
    ...readdirSync(OUT).map((file) => join(OUT, file)),
  ];
  writeFileSync(STAMP, JSON.stringify({ paths, hash: hashOf(paths) }));
}

if (!isUpToDate()) await bundle();
