import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../libs/package/paths.js';

const POM = packagePath('infra', 'kafka', 'pom.xml');
const COPY_JARS = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies';

/** These processes are short-lived or lightly loaded, so a quick start beats peak speed. */
const LIGHT_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xms64m', '-Xmx768m'];

/** The arguments that make `java` run a class of Apache Kafka. The first call fetches the jars. */
export async function javaArguments(logLevel: 'info' | 'warn' | 'error'): Promise<string[]> {
  const classpath = join(await fetchJars('kafka', POM), '*');
  return [...LIGHT_JVM, `-Dorg.slf4j.simpleLogger.defaultLogLevel=${logLevel}`, '-cp', classpath];
}

/** Runs one of Kafka's tools, or a Java source file, to its end. Gives what it printed. */
export async function runJava(main: string, args: string[]): Promise<string> {
  const java = [...(await javaArguments('error')), main, ...args];
  return (await promisify(execFile)('java', java)).stdout;
}

/** The folder of the jars that a POM depends on. The first call fetches them. */
export async function fetchJars(name: string, pom: string): Promise<string> {
  const digest = createHash('sha256')
    .update(await readFile(pom))
    .digest('hex');
  const folder = packagePath('.cache', `${name}-${digest.slice(0, 12)}`);
  if (existsSync(folder)) return folder;
  await mkdir(dirname(folder), { recursive: true });
  // The folder appears whole or not at all, even if the download is interrupted or runs twice.
  const partial = await mkdtemp(`${folder}-`);
  try {
    const options = ['-DincludeScope=runtime', `-DoutputDirectory=${partial}`];
    await promisify(execFile)('mvn', ['--batch-mode', '--quiet', '-f', pom, COPY_JARS, ...options]);
    await rename(partial, folder);
  } catch (cause) {
    await rm(partial, { recursive: true, force: true });
    if (existsSync(folder)) return folder;
    throw new Error('cannot fetch Apache Kafka, which needs Maven and JDK 17 or newer', { cause });
  }
  return folder;
}
