import { existsSync } from 'node:fs';
import { artifactSettings, type Config } from '../config/config.js';
import { megabytes, spaceAt } from '../disk/space.js';
import type { Finding } from './finding.js';

/** A warning comes at this many times the reserve. */
const EARLY = 4;

/** The disks of the data folder and of the artifacts, where either is short of room. */
export function checkDisks(config: Config): Finding[] {
  const folders = [config.data, artifactSettings(config).folder].filter(existsSync);
  return folders.flatMap((folder): Finding[] => {
    const { free, reserve } = spaceAt(folder);
    if (free >= EARLY * reserve) return [];
    const [level, state] =
      free < reserve ? (['error', ''] as const) : (['warning', 'nearly '] as const);
    const message = `${state}full, with ${megabytes(free)} free: make room, or enlarge it`;
    return [{ level, subject: `disk of ${folder}`, message }];
  });
}
