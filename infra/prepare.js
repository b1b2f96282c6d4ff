// Installs and builds whatever is missing, so that `npm start`, `npm pack` and an install from git
// work in a fresh clone. It runs before anything is installed, so it uses Node alone. Its output
// goes to stderr.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

process.chdir(dirname(import.meta.dirname));

const TSC = 'node_modules/typescript/bin/tsc';
const STAMP = 'node_modules/.onpolicy-lock-hash';

function run(command, args, options = {}) {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function install() {
  process.stderr.write('Installing dependencies...\n');
  // Every native dependency ships its binary. onnxruntime-node's script would fetch CUDA libraries.
  const flags = ['--include=dev', '--ignore-scripts', '--loglevel=error'];
  // These two would be inherited from the npm command that runs this script.
  run('npm', ['ci', ...flags, '--no-dry-run', '--no-global'], {
    shell: process.platform === 'win32',
  });
}

/** `tsc` leaves the output of a deleted file behind, and `npm pack` would ship it. */
function removeOrphans() {
  for (const output of readdirSync('dist', { recursive: true })) {
    const source = /^((?:libs|services|load-tests)\/.+)\.(?:js|js\.map|d\.ts)$/.exec(output)?.[1];
    if (source && !existsSync(`${source}.ts`)) rmSync(join('dist', output));
  }
}

const { env } = process;
const npmCommand = env.npm_lifecycle_event === 'prepare' ? env.npm_command : undefined;
const justInstalled =
  ['install', 'ci'].includes(npmCommand) &&
  env.npm_config_local_prefix === process.cwd() &&
  env.npm_config_global !== 'true';

// `npx onpolicy` prepares the clone before every command, which must not wait for a compiler.
if (npmCommand === 'exec' && existsSync('dist/services/cli/main.js')) process.exit(0);
// An install with --omit=dev has asked for no build tools.
if (justInstalled && !existsSync(TSC)) process.exit(0);

const lockHash = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== lockHash) {
  if (!justInstalled) install();
  writeFileSync(STAMP, lockHash);
}

run(process.execPath, [TSC, '-p', 'tsconfig.build.json']);
removeOrphans();
await import('./bundle-console.js');
