import { afterEach } from '@jest/globals';
import { pino } from 'pino';
import type { z } from 'zod';
import { FollowUpClassifier } from '../libs/follow-ups/classifier.js';
import { followUpSettings } from '../libs/follow-ups/settings.js';

export const ODD_TEXTS = [
  ['empty', ''],
  ['blank', ' \n\t\0'],
  ['Japanese', 'まだ動きません。元に戻してください。'],
  ['emoji', '👎\ud83d'],
  ['very long', 'x'.repeat(5_000_000)],
  ['very wordy', '失, '.repeat(1_000_000)],
];

/** Opens classifiers under given variables, and undoes both after each test. */
export function useClassifiers() {
  const opened: FollowUpClassifier[] = [];
  const original = { ...process.env };
  afterEach(async () => {
    await Promise.all(opened.splice(0).map((classifier) => classifier.close()));
    process.env = { ...original };
  });
  return (settings: z.input<typeof followUpSettings>, variables: Record<string, string> = {}) => {
    Object.assign(process.env, variables);
    const logs: { level: number; msg: string; pid?: number }[] = [];
    const logger = pino({ base: null }, { write: (line) => logs.push(JSON.parse(line)) });
    const classifier = new FollowUpClassifier(followUpSettings.parse(settings), logger);
    opened.push(classifier);
    return {
      classifier,
      logs,
      warnings: () => logs.filter(({ level }) => level === 40).map(({ msg }) => msg),
      scoreOne: async (text: string) => (await classifier.score([{ text }]))[0]!,
      values: async (...texts: string[]) =>
        (await classifier.score(texts.map((text) => ({ text })))).map(({ value }) => value),
    };
  };
}
