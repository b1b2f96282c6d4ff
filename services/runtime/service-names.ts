export const SERVICE_NAMES = [
  'gateway',
  'scorer',
  'rewarder',
  'warehouse',
  'controller',
  'trainer',
  'evaluator',
  'sampler',
  'judge',
] as const;

export type ServiceName = (typeof SERVICE_NAMES)[number];
