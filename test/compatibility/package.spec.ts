// What `npm pack` ships. install.spec.ts installs it for real.
import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { join, posix } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { packagePath } from '../../libs/package/paths.js';
import { scratchFolder } from '../scratch.js';

const read = (path: string) => readFileSync(packagePath(path), 'utf8');
const manifest = JSON.parse(read('package.json'));

describe('the tarball', () => {
  let files: string[];
  beforeAll(() => {
    const flags = ['--dry-run', '--ignore-scripts', '--json', '--silent'];
    const listing = execFileSync('npm', ['pack', ...flags], { cwd: packagePath() });
    files = JSON.parse(listing.toString())[0].files.map(({ path }: { path: string }) => path);
  });

  it('holds all that its code imports, but for its dependencies', () => {
    const outside = [
      ...builtinModules.map((name) => `node:${name}`),
      ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
    ];
    const imports = files
      .filter((file) => file.endsWith('.js') && !file.startsWith('dist/console/'))
      .flatMap((file) =>
        [...read(file).matchAll(/(?:^(?:import|export) .*from |^import |\bimport\()'(.+?)'/gm)].map(
          ([, name]) => ({ file, name: name! }),
        ),
      );
    const isMet = ({ file, name }: { file: string; name: string }) =>
      name.startsWith('.')
        ? files.includes(posix.join(posix.dirname(file), name))
        : outside.some((known) => `${name}/`.startsWith(`${known}/`));
    expect(imports).toContainEqual({ file: manifest.bin.onpolicy, name: 'commander' });
    expect(imports.filter((one) => !isMet(one))).toEqual([]);
  });

  it('holds what is read at run time', () => {
    expect(files).toEqual(
      expect.arrayContaining([
        'dist/libs/sdk/index.d.ts',
        'infra/skip-cuda-download.js',
        'models/follow-ups/small.json',
        'models/tiny-agent/model.safetensors',
        'models/tiny-code/model.safetensors',
        'schemas/clickhouse/0001_tables.sql',
        'schemas/inference.avsc',
        'schemas/released.jsonl',
      ]),
    );
  });

  it('holds no source, test, benchmark or leftover of the build', () => {
    const needless = /(?<!\.d)\.ts$|\.(map|py|pyc)$|\.spec\.|\/bench\/|^dist\/(\.|infra)/;
    expect(files.filter((file) => needless.test(file))).toEqual([]);
  });
});

describe('the lock', () => {
  const { packages } = JSON.parse(read('package-lock.json'));

  it("has chdb's binary for every platform, and names no registry", () => {
    for (const name of Object.keys(packages['node_modules/chdb'].optionalDependencies)) {
      expect(Object.keys(packages)).toContain(`node_modules/${name}`);
    }
    expect(read('package-lock.json')).not.toContain('"resolved"');
  });

  it("keeps a clone's install from running onnxruntime-node's script", () => {
    // An npm too old for `allowScripts` goes by this mark. Remove it after an upgrade of the package.
    expect(packages['node_modules/onnxruntime-node']).not.toHaveProperty('hasInstallScript');
  });
});

describe("onnxruntime-node's install script, after the package's preinstall", () => {
  /** Runs both in a project, with a line of output in place of the download. */
  function install(dependencies: object, variables: object = {}): string {
    const project = scratchFolder();
    const ours = join(project, 'node_modules/onpolicy/infra/skip-cuda-download.mjs');
    const theirs = join(project, 'node_modules/onnxruntime-node/script');
    writeFileSync(join(project, 'package.json'), JSON.stringify({ dependencies }));
    cpSync(packagePath('infra/skip-cuda-download.js'), ours);
    cpSync(packagePath('node_modules/onnxruntime-node/script'), theirs, { recursive: true });
    symlinkSync(packagePath('node_modules'), join(theirs, 'node_modules'));
    appendFileSync(
      join(theirs, 'install-utils.js'),
      "\nmodule.exports.installPackages = () => process.stdout.write('download');",
    );
    const env = { npm_config_local_prefix: project, ...variables };
    execFileSync(process.execPath, [ours], { env });
    return execFileSync(process.execPath, [join(theirs, 'install.js')], { env }).toString();
  }

  it('downloads nothing', () => {
    expect(install({ onpolicy: '*' })).toBe('');
  });

  const whereCudaIs = process.platform === 'linux' && process.arch === 'x64' ? it : it.skip;

  whereCudaIs('still downloads CUDA on request', () => {
    expect(install({ onpolicy: '*' }, { ONNXRUNTIME_NODE_INSTALL: 'cuda12' })).toBe('download');
  });

  whereCudaIs('is left alone for a project that depends on it directly', () => {
    expect(install({ onpolicy: '*', 'onnxruntime-node': '*' })).toBe('download');
  });
});
