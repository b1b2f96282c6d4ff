import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../libs/package/paths.js';

const SOURCES = ['pom.xml', 'NoDynamicSettings.java'];

/** The path of Apicurio Registry's runnable jar. The first call fetches and assembles it. */
export async function apicurioJar(): Promise<string> {
  const hash = createHash('sha256');
  for (const name of SOURCES) hash.update(await readFile(packagePath('infra', 'registry', name)));
  const folder = packagePath('.cache', `apicurio-${hash.digest('hex').slice(0, 12)}`);
  if (!existsSync(folder)) await assemble(folder);
  return join(folder, 'apicurio-runner.jar');
}

async function assemble(folder: string): Promise<void> {
  await mkdir(dirname(folder), { recursive: true });
  // The folder appears whole or not at all, even if the build is interrupted or runs twice.
  const cwd = await mkdtemp(`${folder}-`);
  try {
    for (const name of SOURCES)
      await copyFile(packagePath('infra', 'registry', name), join(cwd, name));
    // `skipDefault` turns off the further repositories that Apicurio's parent POM names.
    await promisify(execFile)('mvn', ['--batch-mode', '--quiet', '-DskipDefault', 'package'], {
      cwd,
    });
    await rename(join(cwd, 'target'), folder);
  } catch (cause) {
    if (existsSync(folder)) return;
    const { stdout = '' } = cause as { stdout?: string };
    throw new Error(`cannot assemble Apicurio, which needs Maven and JDK 17\n${stdout}`, { cause });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
