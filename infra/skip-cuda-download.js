// The package's `preinstall`. The `postinstall` of onnxruntime-node downloads CUDA libraries from
// NuGet, and fails the whole install where it cannot. Its only switches belong to whoever types
// `npm install`, so this turns its default off. npm runs every `preinstall` before any `postinstall`.
// ONNXRUNTIME_NODE_INSTALL=cuda12 still asks for the download.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const PACKAGE = 'onnxruntime-node';
/** Its `parseInstallFlag` gives nothing for `cuda12`, as it does for no setting at all. */
const ASKED =
  '!!(process.env.ONNXRUNTIME_NODE_INSTALL || process.env.npm_config_onnxruntime_node_install)';

/** A project that depends on it directly has made its own choice. So has a clone, in its lock. */
function projectDependsOnIt() {
  const manifest = join(process.env.npm_config_local_prefix ?? '.', 'package.json');
  if (!existsSync(manifest)) return false;
  const { dependencies, devDependencies } = JSON.parse(readFileSync(manifest, 'utf8'));
  return PACKAGE in { ...dependencies, ...devDependencies };
}

const script = createRequire(import.meta.url)
  .resolve.paths(PACKAGE)
  .map((modules) => join(modules, PACKAGE, 'script', 'install.js'))
  .find((path) => existsSync(path));

if (script && !projectDependsOnIt()) {
  const text = readFileSync(script, 'utf8');
  const changed = text.replace('= parseInstallFlag();', `= parseInstallFlag() ?? ${ASKED};`);
  // A new file, since the old one may be a hard link into a package manager's store.
  writeFileSync(`${script}.new`, changed);
  renameSync(`${script}.new`, script);
}
