import { join } from 'node:path';

export const logFolder = ({ data }: { data: string }): string => join(data, 'log');

/**
 * The reward settings that the folder was last scored under. A command that opens a stopped
 * pipeline uses them, so that it never scores a backlog under the defaults.
 */
export const SCORING_FILE = 'scoring.yaml';
