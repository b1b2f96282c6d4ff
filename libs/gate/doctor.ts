import type { Config, Policy } from '../config/config.js';
import type { Finding } from '../doctor/finding.js';
import { describeError } from '../errors/errors.js';
import { sandboxOf } from '../sandbox/configured.js';
import { pairedChange } from '../stats/paired.js';
import { Rollouts } from '../tasks/rollouts/rollouts.js';
import { shareOf } from '../tasks/rollouts/settings.js';
import { counted } from '../text/numbers.js';
import { openSuite, runsCommands, type Suite } from './suites/suite.js';

/** Reads every suite and training task and, if one runs commands, tries the sandbox. No model is asked. */
export async function checkGate(config: Config): Promise<Finding[]> {
  const findings: Finding[] = [];
  let needsSandbox = false;
  for (const policy of config.policies.values()) {
    for (const name of Object.keys(policy.gate.suites)) {
      const subject = `suite ${policy.name}/${name}`;
      try {
        const suite = await openSuite(config, policy, name);
        needsSandbox ||= runsCommands(suite);
        findings.push({ subject, ...judgeSize(suite) });
      } catch (error) {
        findings.push({ level: 'error', subject, message: describeError(error) });
      }
    }
    if (shareOf(policy.tasks) === 0) continue;
    needsSandbox = true;
    findings.push({ subject: `tasks ${policy.name}`, ...(await checkTasks(config, policy)) });
  }
  if (needsSandbox) findings.push({ subject: 'sandbox', ...(await checkSandbox(config)) });
  return findings;
}

async function checkTasks(config: Config, policy: Policy): Promise<Omit<Finding, 'subject'>> {
  try {
    const size = counted((await Rollouts.open(config, policy)).tasks.length, 'task');
    if (policy.mode !== 'observe') return { level: 'ok', message: size };
    return { level: 'warning', message: `${size}, of which mode observe attempts none` };
  } catch (error) {
    return { level: 'error', message: describeError(error) };
  }
}

function judgeSize({ tasks, margin }: Suite): Omit<Finding, 'subject'> {
  const pairs = tasks.length;
  const size = counted(pairs, 'task');
  if (pairedChange({ pairs, lost: pairs, gained: 0 }).high >= 0) {
    return { level: 'warning', message: `${size}: too few to fail any candidate; add more` };
  }
  if (pairedChange({ pairs, lost: 0, gained: 0 }).low < -margin) {
    const message = `${size}: enough to catch a large regression, too few to rule out one of ${margin}`;
    return { level: 'warning', message };
  }
  return { level: 'ok', message: size };
}

async function checkSandbox(config: Config): Promise<Omit<Finding, 'subject'>> {
  try {
    await sandboxOf(config).check(new AbortController().signal);
  } catch (error) {
    return { level: 'error', message: describeError(error) };
  }
  switch (config.sandbox.isolation) {
    case 'bubblewrap':
      return { level: 'ok', message: 'bubblewrap runs commands' };
    case 'runner':
      return { level: 'ok', message: 'the runner runs commands; its isolation is not checked' };
    case 'none':
      return {
        level: 'warning',
        message: "none: a model's output runs with this user's files and network",
      };
  }
}
