import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { replaceFile } from '../model/files.js';
import type { TrainingJob } from './job.js';
import type { Progress } from './update.js';

/**
 * A job's last finished step, for the attempt that follows a kill. It is only a cache: without it
 * the job starts from its parent, and reaches the same result.
 */
export class SavedProgress {
  private readonly key: string;
  private readonly folder: string;
  private readonly path: string;

  constructor(job: TrainingJob) {
    const { modelDir, parentDir, teacherDir, batchPath, settings, progressDir } = job;
    this.key = JSON.stringify([modelDir, parentDir, teacherDir, batchPath, settings]);
    this.folder = progressDir;
    this.path = join(progressDir, 'last-step');
  }

  async read(): Promise<Progress | null> {
    try {
      const saved = deserialize(await readFile(this.path)) as { key: string; progress: Progress };
      return saved.key === this.key ? saved.progress : null;
    } catch {
      return null;
    }
  }

  async write(progress: Progress): Promise<void> {
    await mkdir(this.folder, { recursive: true });
    await replaceFile(this.path, serialize({ key: this.key, progress }));
  }
}
