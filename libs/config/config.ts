import { join } from 'node:path';
import { z } from 'zod';
import { accessSettings } from '../access/settings.js';
import { pruningSettings, s3Settings, type ArtifactSettings } from '../artifacts/settings.js';
import { batchSettings } from '../batches/settings.js';
import { conventionSettings, type ConventionSettings } from '../conventions/settings.js';
import { coverageSettings } from '../coverage/settings.js';
import { followUpSettings } from '../follow-ups/settings.js';
import { gateSettings } from '../gate/settings.js';
import { findHintConflicts, hintSettings, type HintSettings } from '../hints/settings.js';
import { judgeSettings } from '../judge/settings.js';
import { limitSettings, maxEvents } from '../limits/settings.js';
import { kafkaSettings } from '../log/kafka/settings.js';
import { privacySettings } from '../privacy/settings.js';
import { registrySettings } from '../registry/settings.js';
import { MODES, releaseSettings } from '../release/settings.js';
import { findRetentionConflicts, retentionSettings } from '../retention/settings.js';
import { paysForSuggestions, type RewardDefinition } from '../rewards/definition.js';
import { defineReward, rewardSettings, settingsOf } from '../rewards/settings.js';
import { sandboxSettings } from '../sandbox/settings.js';
import { scopeAdapterSettings, type ScopeAdapterSettings } from '../scopes/settings.js';
import {
  defaultMode,
  findModelConflicts,
  modelSettings,
  proxySettings,
} from '../serving/settings.js';
import { payingForTasks, taskSettings } from '../tasks/rollouts/settings.js';
import { statedTaste, tasteSettings, tasteUnder, type TasteSettings } from '../taste/settings.js';
import { trainingSettings } from '../training/settings.js';
import { sqlSettings } from '../sql/settings.js';
import { warehouseSettings } from '../warehouse/settings.js';
import { webhookSettings } from '../webhook/settings.js';
import { duration, formatDuration } from './duration.js';

const policySchema = z.strictObject({
  reward: rewardSettings.optional(),
  window: duration.optional(),
  max_age: duration.optional(),
  max_events: maxEvents,
  mode: z.enum(MODES).optional(),
  require_opt_in: z.boolean().default(false),
  trainer: z.enum(['builtin', 'external']).default('builtin'),
  trainer_timeout: duration.optional(),
  batch: batchSettings.prefault({}),
  conventions: conventionSettings.optional(),
  coverage: coverageSettings.prefault({}),
  gate: gateSettings.prefault({}),
  tasks: taskSettings.prefault({}),
  ...releaseSettings,
  training: trainingSettings.prefault({}),
  hints: hintSettings.optional(),
  scope_adapters: scopeAdapterSettings.optional(),
  ...proxySettings,
  taste: tasteSettings.optional(),
});

const MINUTE = 60_000;
const TIMING = {
  agent: { window: 30 * MINUTE, max_age: 240 * MINUTE },
  tab: { window: MINUTE / 2, max_age: 2 * MINUTE },
};
/** The built-in trainer is given longer, since it is often on a CPU. */
const TRAINER_TIMEOUT = { builtin: 24 * 60 * MINUTE, external: 6 * 60 * MINUTE };

/** A policy's name becomes part of file names, and of model names on the server. */
const policyName = z
  .string()
  .regex(/^[a-z0-9][\w.-]{0,63}$/i, 'a name is up to 64 letters, digits, dots, dashes and _');

export const configSchema = z.strictObject({
  host: z.string().min(1).default('127.0.0.1'),
  port: z.int().min(0).max(65_535).default(4400),
  access: accessSettings.prefault({}),
  data: z.string().min(1).default('.onpolicy'),
  log_level: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  model: modelSettings.prefault({}),
  follow_ups: followUpSettings.prefault({}),
  privacy: privacySettings.prefault({}),
  judge: judgeSettings.optional(),
  sandbox: sandboxSettings.prefault({}),
  webhook: webhookSettings.optional(),
  log: z
    .strictObject({
      partitions: z.int().min(1).max(256).optional(),
      retention: duration.prefault('7d'),
      kafka: kafkaSettings.optional(),
    })
    .prefault({}),
  registry: registrySettings.optional(),
  warehouse: warehouseSettings.prefault({}),
  sql: sqlSettings.prefault({}),
  limits: limitSettings.prefault({}),
  artifacts: z
    .strictObject({
      folder: z.string().min(1).optional(),
      s3: s3Settings.optional(),
      ...pruningSettings.shape,
    })
    .prefault({}),
  retention: retentionSettings.prefault({}),
  dedup_horizon: duration.prefault('24h'),
  policies: z.record(policyName, policySchema.prefault({})).default({}),
});

export type ConfigInput = z.input<typeof configSchema>;

/** Durations are in milliseconds. */
export type Policy = Required<
  Omit<
    z.output<typeof policySchema>,
    'taste' | 'reward' | 'conventions' | 'scope_adapters' | 'hints'
  >
> & {
  name: string;
  conventions?: ConventionSettings;
  reward: RewardDefinition;
  scope_adapters?: ScopeAdapterSettings;
  taste?: TasteSettings;
  hints?: HintSettings;
};
export type Config = Omit<z.output<typeof configSchema>, 'policies'> & {
  policies: Map<string, Policy>;
  /** The file that it was read from, if any. */
  file?: string;
};

/** Fills in what depends on other settings. `default` and `tab` always exist. */
export function completeConfig(parsed: z.output<typeof configSchema>): Config {
  const builtIn = policySchema.parse({});
  const policies = Object.entries({ default: builtIn, tab: builtIn, ...parsed.policies }).map(
    ([name, policy]): [string, Policy] => {
      const stated = policy.reward ?? { preset: name === 'tab' ? 'tab' : 'agent' };
      const reward = defineReward(payingForTasks(stated, policy.tasks));
      const timing = TIMING[paysForSuggestions(reward) ? 'tab' : 'agent'];
      const window = policy.window ?? timing.window;
      const max_age = policy.max_age ?? Math.max(timing.max_age, window);
      const mode = policy.mode ?? defaultMode(parsed.model);
      const trainer_timeout = policy.trainer_timeout ?? TRAINER_TIMEOUT[policy.trainer];
      return [
        name,
        {
          ...policy,
          ...tasteUnder(reward, policy.taste),
          name,
          reward,
          window,
          max_age,
          mode,
          trainer_timeout,
        },
      ];
    },
  );
  return { ...parsed, policies: new Map(policies) };
}

/** Settings that are each valid, but not together. */
export function findConflicts(config: Config): string[] {
  const { policies, dedup_horizon, model, log, registry, warehouse } = config;
  const horizon = formatDuration(dedup_horizon);
  const longest = (key: 'window' | 'max_age'): number =>
    Math.max(...[...policies.values()].map((policy) => policy[key]));
  const replayed = dedup_horizon + longest('max_age') + longest('window');
  const general = [
    ...findModelConflicts(model),
    ...findRetentionConflicts(config.retention, log.retention),
    registry && !log.kafka && 'registry: needs log.kafka; the embedded log has its own schema ids',
    log.kafka &&
      log.retention <= replayed &&
      `log.retention: must exceed ${formatDuration(replayed)}, which a rewarder replays: ` +
        'dedup_horizon, and the longest max_age and window',
    warehouse.cluster && !warehouse.url && 'warehouse.cluster: needs a server, in warehouse.url',
    warehouse.port && !warehouse.password && 'warehouse.port: needs warehouse.password',
  ];
  const ofPolicies = [...policies.values()].flatMap((policy) => {
    const { name, window, max_age, mode, batch } = policy;
    const conflicts = [
      max_age + window > dedup_horizon &&
        `max_age and window together must not exceed dedup_horizon (${horizon})`,
      batch.max_episodes < batch.min_episodes &&
        'batch.max_episodes must not be below batch.min_episodes',
      mode !== 'observe' && !model.source && `mode ${mode} needs a model: pass --model`,
      ...findHintConflicts(policy.hints, policy.trainer),
    ];
    return conflicts.map((conflict) => conflict && `policies.${name}: ${conflict}`);
  });
  return [...general, ...ofPolicies].filter((conflict) => typeof conflict === 'string');
}

export function artifactSettings({ data, artifacts }: Config): ArtifactSettings {
  return { folder: artifacts.folder ?? join(data, 'artifacts'), s3: artifacts.s3 };
}

/** The settings that decide rewards and what may be stored, as a configuration of their own. */
export function scoringSettings(config: Config): ConfigInput {
  const { log, policies, dedup_horizon, follow_ups, privacy } = config;
  return {
    follow_ups,
    privacy,
    dedup_horizon: formatDuration(dedup_horizon),
    // A visit expires nothing, but `forget` says when the log will.
    log: { retention: formatDuration(log.retention) },
    policies: Object.fromEntries(
      [...policies].map(
        ([
          name,
          {
            conventions,
            taste,
            reward,
            window,
            max_age,
            max_events,
            scope_adapters,
            require_opt_in,
          },
        ]) => [
          name,
          {
            // Only that they are on, so that `status` lists them. A visit derives and serves none.
            ...(conventions && { conventions: {} }),
            ...(taste && { taste: statedTaste(taste) }),
            ...(require_opt_in && { require_opt_in }),
            reward: settingsOf(reward),
            window: formatDuration(window),
            max_age: formatDuration(max_age),
            max_events,
            // It decides which policies there are, for a command that visits the stopped folder.
            ...(scope_adapters && { scope_adapters }),
          },
        ],
      ),
    ),
  };
}
