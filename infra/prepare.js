// Installs and builds whatever is missing, so that `npm start` works in a fresh clone.
// It runs before anything is installed, so it uses Node alone. Its output goes to stderr.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

process.chdir(dirname(import.meta.dirname));

function run(command, args, options = {}) {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

const stamp = 'node_modules/.onpolicy-lock-hash';
const lockHash = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== lockHash) {
  process.stderr.write('Installing dependencies...\n');
  // Every native dependency ships its binary. onnxruntime-node's script would fetch CUDA libraries.
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--loglevel=error'], {
    shell: process.platform === 'win32',
  });
  writeFileSync(stamp, lockHash);
}

run(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json']);
await import('./bundle-console.js');
