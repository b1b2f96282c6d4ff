import type { Config, Policy } from '../config/config.js';
import type { Finding } from '../doctor/finding.js';
import { describeError } from '../errors/errors.js';
import { asEvidence } from '../judge/prompt.js';
import { obtainModel } from '../model/hub.js';
import { loadTokenizer } from '../model/tokenizer.js';
import { Critic } from './critic.js';
import type { CriticSettings, HintSettings } from './settings.js';
import { findTeacher } from './teacher.js';

/** The critic is tried on this, and so is sent nothing of a user's. */
const TRIAL = asEvidence({
  steps: [{ step: 1, context: 'What is 2 + 2?', answer: '5' }],
  signals: [{ type: 'follow_up', name: null, outcome: 1, text: 'That is wrong.' }],
});

/** For each policy with hints: the tokenizer, the teacher without its weights, and the critic. */
export async function checkHints(config: Config): Promise<Finding[]> {
  const findings = [...config.policies.values()].flatMap((policy) =>
    policy.hints ? checksOf(policy, policy.hints, config.model) : [],
  );
  return Promise.all(findings);
}

function checksOf(
  { name, mode }: Policy,
  { teacher, critic }: HintSettings,
  { source, device }: Config['model'],
): Promise<Finding>[] {
  const subject = `hints of ${name}`;
  if (!source || mode === 'observe') {
    const message = 'no batch takes them in mode observe, so they are only shown by explain';
    return [Promise.resolve({ level: 'warning', subject, message })];
  }
  const tryModels = async (): Promise<string> => {
    const student = await obtainModel(source, undefined, { weights: false, copies: 0, device });
    await loadTokenizer(student);
    if (!teacher) return "the model's tokenizer can write them";
    await findTeacher(teacher, student, { weights: false, device });
    return `the teacher ${teacher} has the model's tokenizer`;
  };
  return [tryModels(), ...(critic ? [tryCritic(critic)] : [])].map((check) =>
    check.then(
      (message): Finding => ({ level: 'ok', subject, message }),
      (error: unknown): Finding => ({ level: 'error', subject, message: describeError(error) }),
    ),
  );
}

async function tryCritic(settings: CriticSettings): Promise<string> {
  const critic = new Critic(settings, (fault) => {
    throw new Error(fault);
  });
  const episode = { conversation_id: '', episode_id: '', inference_ids: ['step'] };
  await critic.review(episode, () => Promise.resolve(TRIAL), new AbortController().signal);
  return `the critic ${settings.model} answers in the form that it is asked for`;
}
