// Generated from schemas/*.avsc by `npm run schemas`. Times are epoch milliseconds.

/** What each topic holds. */
export interface Topics {
  usage: Inference | ToolCall | Edit | EditCheck | FollowUp | Suggestion | Feedback | Close;
  observations: Tick | PolicyDefined | ObservedInference | ObservedSignal;
  revisions: PolicyDefined | Reward;
  rewards: Reward;
  placements: Placement | Hint | Convention | ConventionMarked | TasteModel;
  progress: Progress;
  checkpoints:
    | BatchSealed
    | TrainingFailed
    | CheckpointPublished
    | CheckpointEvaluated
    | CanaryStarted
    | CheckpointPromoted
    | CheckpointRejected
    | CheckpointRolledBack
    | TrainingHalted
    | OperatorRequested
    | ApprovalRequested
    | RequestRefused
    | ModelProposed
    | LineageStarted
    | CoverageChanged
    | PeriodExcluded
    | ScopeFounded
    | Tombstone;
  'dead-letters': DeadLetter;
}

export interface Sampling {
  temperature: number | null;
  top_p: number | null;
  /** 0 or -1 keeps every token. */
  top_k: number | null;
  min_p: number | null;
  repetition_penalty: number | null;
  presence_penalty: number | null;
  frequency_penalty: number | null;
  max_tokens: number | null;
  seed: number | null;
  stop: string[];
}

/** One model call. The tokens come last, so that a reader can stop before them. */
export interface Inference {
  type: 'inference';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  /** The version of the policy that answered. The untrained model is `base`. */
  checkpoint: string;
  policy: string;
  source: 'live' | 'import' | 'synthetic';
  /** Whatever is unset is taken to leave the model's distribution unchanged. */
  sampling: Sampling | null;
  /** Whether the logprobs were taken after the sampling settings, or before them. */
  logprobs_mode: 'processed' | 'raw';
  /** A reason, known only to the sender, why it must not be trained on. */
  untrainable: string | null;
  latency_ms: number | null;
  finish_reason: string | null;
  /** Shared by alternative answers to one prompt. */
  group_id: string | null;
  rollout_id: string | null;
  arm: string | null;
  /** Its place among the episode's inferences, from 0 or 1. A gap shows a lost call. */
  sequence: number | null;
  /** An earlier inference of the episode, whose tokens begin this prompt. */
  parent_id: string | null;
  /** How many of the parent's tokens, its prompt and then its completion, begin this prompt. */
  prefix_length: number | null;
  /** How many UTF-8 bytes of the parent's prompt text begin this prompt's text. */
  text_prefix_bytes: number | null;
  /** Any hash of the whole prompt and completion. It tells apart two calls that were given one id. */
  checksum: number | null;
  /** If given, a parent with another checksum counts as missing. */
  parent_checksum: number | null;
  /** What follows the parent's text. */
  prompt_suffix_text: string | null;
  prompt_text: string | null;
  completion_text: string | null;
  /** As sampled, with the end-of-sequence token if one was drawn. */
  completion_tokens: number[];
  /** One for each completion token. */
  logprobs: number[];
  /** What follows the parent's prefix. */
  prompt_suffix_tokens: number[];
  /** The whole prompt. */
  prompt_tokens: number[];
}

/** The assistant called a tool. */
export interface ToolCall {
  type: 'tool_call';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  name: string;
  /** `failed` is a valid call that failed, `invalid` the model's fault, `declined` the user's refusal. */
  status: 'ok' | 'failed' | 'invalid' | 'declined';
  inference_id: string | null;
  input: string | null;
  detail: string | null;
}

/** The assistant changed a file. */
export interface Edit {
  type: 'edit';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  path: string;
  inference_id: string | null;
}

/** How much of an edit still stands: either `survival`, or the file's three texts. */
export interface EditCheck {
  type: 'edit_check';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  edit_id: string;
  survival: number | null;
  /** The edit's size, against the episode's other edits. */
  weight: number | null;
  /** Null where the file was absent. */
  before: string | null;
  after: string | null;
  current: string | null;
}

/** The user's next message: its text, or the client's own score. */
export interface FollowUp {
  type: 'follow_up';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  dissatisfied: number | null;
  inference_id: string | null;
  interrupted: boolean;
  text: string | null;
  previous_reply: string | null;
}

/** What became of a completion. */
export interface Suggestion {
  type: 'suggestion';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  /** `not_shown`: the model chose silence. `superseded`: the user typed on first. */
  outcome: 'accepted' | 'rejected' | 'not_shown' | 'superseded';
}

/** A named score: thumbs, tests passed, a judge's mark. */
export interface Feedback {
  type: 'feedback';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
  name: string;
  value: number;
  inference_id: string | null;
  text: string | null;
}

/** No more signals will come for this episode or, without one, for the conversation so far. */
export interface Close {
  type: 'close';
  /** With conversation_id, the event's identity. The first copy wins. */
  id: string;
  /** Also the record's key on the topic. */
  conversation_id: string;
  episode_id: string | null;
  /** The client's time, for display and ordering. Defaults to the arrival. */
  at: number | null;
  user_id: string | null;
  /** An organisation, repository or person. */
  scope: string | null;
  /** The gateway drops the fields marked as content. */
  private: boolean;
  attributes: Record<string, string>;
}

/** The partition's clock. One leads every batch of observations, so a replay can start at any. */
export interface Tick {
  type: 'tick';
  time: number;
  /** The longest window of any policy: how long a signal may wait for its episode. */
  early_wait_ms: number;
  dedup_horizon_ms: number;
}

export interface RewardTerm {
  /** A built-in measure, or `feedback.` and a name. */
  measure: string;
  weight: number;
  /** Stands in for a measure that was not observed. */
  missing: number;
  /** The unit of `latency` and `length`, and the edit size that earns in full. */
  scale: number | null;
  /** How several values of one feedback become one. */
  combine: string | null;
  /** With `high`, a feedback's range. Of `edit_persistence`, the least share that a small edit earns. */
  low: number | null;
  high: number | null;
}

/** The definition under which the policy's next episodes begin. */
export interface PolicyDefined {
  type: 'policy_defined';
  policy: string;
  window_ms: number;
  max_age_ms: number;
  /** A hash of `minimum`, `on_invalid_call` and `terms`. */
  reward_version: string;
  /** No reward is lower. */
  minimum: number;
  /** What becomes of an episode that ends on an invalid tool call. */
  on_invalid_call: 'minimum' | 'terms_only' | 'exclude';
  terms: RewardTerm[];
  /** An episode with more gets the minimum, and the rest are late. It is no part of the version. */
  max_events: number | null;
}

/** An inference without its text and tokens. */
export interface ObservedInference {
  type: 'observed_inference';
  id: string;
  conversation_id: string;
  /** When the usage topic took the event. */
  arrived_at: number;
  /** The client's time, or else arrived_at. */
  at: number;
  episode_id: string;
  policy: string;
  checkpoint: string;
  user_id: string | null;
  scope: string | null;
  source: 'live' | 'import' | 'synthetic';
  group_id: string | null;
  rollout_id: string | null;
  arm: string | null;
  attributes: Record<string, string>;
  sequence: number | null;
  latency_ms: number | null;
  finish_reason: string | null;
  /** `question`, `statement` or `empty`. Null when its text was not sent. */
  reply: string | null;
  parent_id: string | null;
  prefix_length: number | null;
  checksum: number | null;
  parent_checksum: number | null;
  /** With the parent's prefix. */
  prompt_length: number;
  completion_length: number;
  /** Why no trainer can use it. */
  untrainable: string | null;
}

/** A signal reduced to numbers and names. */
export interface ObservedSignal {
  type: 'observed_signal';
  id: string;
  conversation_id: string;
  /** When the usage topic took the event. */
  arrived_at: number;
  /** The client's time, or else arrived_at. */
  at: number;
  episode_id: string | null;
  signal: 'tool_call' | 'edit' | 'edit_check' | 'follow_up' | 'suggestion' | 'feedback' | 'close';
  /** The edit or inference that it names. */
  refers_to: string | null;
  private: boolean;
  /** Of the tool or the feedback. */
  name: string | null;
  /** A tool call's status, or a suggestion's outcome. */
  outcome: string | null;
  value: number | null;
  weight: number | null;
  /** Which classifier gave the value. */
  scorer_version: string | null;
  /** Whether a key or a password was redacted from it. */
  secret: boolean;
}

/** A closed episode and what it earned. */
export interface Reward {
  type: 'reward';
  conversation_id: string;
  episode_id: string;
  /** 0 for the reward given at the close. */
  revision: number;
  policy: string;
  checkpoint: string;
  user_id: string | null;
  scope: string | null;
  source: 'live' | 'import' | 'synthetic';
  group_id: string | null;
  rollout_id: string | null;
  arm: string | null;
  attributes: Record<string, string>;
  /** The client's time of the first inference. */
  started_at: number;
  /** The log's time of the first inference. It decides the cohort. */
  arrived_at: number;
  closed_at: number;
  close_reason: 'close' | 'window' | 'max_age';
  reward: number;
  /** They add up to the reward. */
  terms: Record<string, number>;
  /** What each term's weight multiplied. A measure that was not observed is absent. */
  measures: Record<string, number>;
  /** By inference id, what the feedback that named it earns that step besides. */
  step_rewards: Record<string, number>;
  reward_version: string;
  edit_persistence: number | null;
  /** Characters changed, summed over the checked edits. Null if a check gave no weight. */
  edit_size: number | null;
  dissatisfied: number | null;
  edits: number;
  tool_calls: number;
  invalid_tool_calls: number;
  declined_tool_calls: number;
  ended_on_invalid_call: boolean;
  /** Summed over the inferences. */
  latency_ms: number | null;
  /** Tokens generated, summed over the inferences. */
  completion_length: number;
  /** How the last inference ended: `question`, `statement` or `empty`. Null when its text was not sent. */
  reply: string | null;
  suggestion_outcome: string | null;
  /** Why it can never be trained on. */
  excluded_reason: string | null;
  inference_ids: string[];
}

/** Where an event went, when the event itself does not say. */
export interface Placement {
  type: 'placement';
  conversation_id: string;
  id: string;
  /** Tells the first copy of an event from one that was sent again past the horizon. */
  arrived_at: number;
  episode_id: string | null;
  outcome: 'counted' | 'late' | 'orphaned';
}

/** What the teacher is told about one inference of a batch that is being sealed. */
export interface Hint {
  type: 'hint';
  policy: string;
  batch_id: string;
  /** Where the cohort ends. The hint counts only if the batch is sealed with this end. */
  arrived_until: number;
  conversation_id: string;
  episode_id: string;
  inference_id: string;
  text: string;
  /** Any of invalid_call, correction, feedback and critic. */
  sources: string[];
  /** The signals that it was made from. */
  signal_ids: string[];
  /** How many of the served prompt's tokens come before it. */
  position: number;
  /** Those that are put into the prompt there. */
  tokens: number[];
}

export interface ConventionExample {
  conversation_id: string;
  episode_id: string;
}

/** One of a scope's conventions, as it was derived, credited or retired. The last record of an id counts. */
export interface Convention {
  type: 'convention';
  policy: string;
  scope: string;
  id: string;
  /** What the model is told. */
  text: string;
  language: string;
  /** tokens, call, quotes, indent, naming, semicolons, trailing_commas or comments. */
  kind: string;
  /** What the assistant wrote. */
  written: string;
  /** What people made of it. */
  preferred: string;
  derived_at: number;
  /** The episodes that were corrected so, when it was derived. */
  corrected: number;
  /** The episodes that could have been. */
  occasions: number;
  /** The episodes that were corrected the other way. */
  contradicted: number;
  /** How many people made the corrections. */
  users: number;
  /** A few of the corrected episodes. */
  examples: ConventionExample[];
  /** The conversations that it was shown in. */
  shown: number;
  /** The conversations that it was held out of. */
  held_out: number;
  /** The mean reward where it was shown, less that where it was held out. */
  gain: number | null;
  gain_low: number | null;
  gain_high: number | null;
  retired_at: number | null;
  /** harmful, no_gain or contradicted. */
  retired_reason: string | null;
}

/** A person pinned, unpinned or deleted a convention. The last mark of an id counts. */
export interface ConventionMarked {
  type: 'convention_marked';
  policy: string;
  scope: string;
  id: string;
  /** pin, unpin or delete. */
  action: string;
  reason: string;
}

export interface TasteQuestion {
  a_conversation_id: string;
  a_episode_id: string;
  b_conversation_id: string;
  b_episode_id: string;
  same_prompt: boolean;
  chance_of_a: number;
  information: number;
}

/** One scope's part of a policy's reward model. The pooled part comes last, and completes a version. */
export interface TasteModel {
  type: 'taste_model';
  policy: string;
  /** Empty for the pooled part, whose counts cover all scopes. */
  scope: string;
  version: string;
  /** Counts the policy's fits, from 1. */
  generation: number;
  /** Says what the buckets mean. */
  format: number;
  /** Labels after this time are new to it. */
  labelled_until: number;
  labels: number;
  /** The labels that compare two answers. */
  pairs: number;
  /** The labels that are likelier mistakes than not. */
  doubted: number;
  raters: number;
  unreliable_raters: number;
  /** The newest labels, which a trial fit did not see. */
  held_out: number;
  auc: number | null;
  pooled_auc: number | null;
  /** The mean chance that it gives the scope's answers. */
  centre: number;
  /** The pairs that it would most like a person to judge. */
  questions: TasteQuestion[];
  /** In rising order. */
  buckets: number[];
  /** In thousandths, one for each bucket. */
  weights: number[];
}

/** How far one partition's episodes have closed. */
export interface Progress {
  type: 'progress';
  partition: number;
  /** No episode will arrive before this. */
  time: number;
  open_episodes: number;
  /** By policy, when its oldest open episode arrived. */
  oldest_open: Record<string, number>;
}

/** A whole cohort was written as a batch, for a trainer to answer. */
export interface BatchSealed {
  type: 'batch_sealed';
  policy: string;
  batch_id: string;
  /** The checkpoint to train from. */
  parent: string;
  trainer: 'builtin' | 'external';
  /** The batch holds only episodes that these served. */
  checkpoints: string[];
  /** Inclusive. */
  arrived_from: number;
  /** Exclusive. */
  arrived_until: number;
  episodes: number;
  mean_reward: number;
  /** That of the newest episode. */
  reward_version: string;
  /** The Parquet file, in the artifact store. */
  uri: string;
  content_hash: string;
  /** The parent's adapter, in the artifact store. Null when the parent is the base model. */
  parent_uri: string | null;
  parent_content_hash: string | null;
  /** Of the base model to train on. Null when the controller has no model server. */
  base_revision: string | null;
  tokenizer_hash: string | null;
  /** The policy's `training` settings. */
  settings: Record<string, number>;
  /** With no answer by this time on the log's clock, the batch fails. */
  deadline: number;
  /** The trigger. */
  reason: string;
}

/** The trainer gave up on a batch, or none answered it in time. */
export interface TrainingFailed {
  type: 'training_failed';
  policy: string;
  batch_id: string;
  reason: string;
}

/** A trainer answered a batch. */
export interface CheckpointPublished {
  type: 'checkpoint_published';
  policy: string;
  checkpoint: string;
  parent: string;
  batch_id: string;
  kind: 'lora' | 'full';
  base_model: string;
  base_revision: string;
  tokenizer_hash: string;
  uri: string;
  content_hash: string;
  reward_version: string;
  /** From the parent, in nats a token. */
  kl: number | null;
  entropy: number | null;
  clipped_share: number | null;
  effective_sample_size: number | null;
  /** Whatever else the trainer measured. */
  diagnostics: Record<string, number>;
}

export interface Comparison {
  metric: string;
  /** `incumbent` or `holdback`. */
  against: string;
  value: number;
  control: number;
  /** Users or conversations in which the metric was observed. */
  units: number;
  control_units: number;
  /** `value` less `control`. For `latency` and `length`, relative to `control`. */
  change: number;
  /** With `high`, a 95% interval of the change that holds however often one looks. */
  low: number;
  high: number;
  /** Null where `control` cannot be told from 0. */
  relative_change: number | null;
  relative_low: number | null;
  relative_high: number | null;
  /** The margin of a guardrail, or the limit of a monitor. */
  limit: number | null;
  /** `within` or `beyond` the limit; `suspect` if it looks beyond, short of proof; `undecided`; or `unchecked` where there is none. */
  finding: string;
}

export interface EvaluatedExample {
  conversation_id: string;
  episode_id: string;
}

/** The verdict of one check on a candidate, or on the live checkpoint. */
export interface CheckpointEvaluated {
  type: 'checkpoint_evaluated';
  policy: string;
  checkpoint: string;
  /** `kl`, `probe`, `suite:NAME` and `off_policy`, which `gate` sums up; `canary`, `holdback` and `monitors`. */
  check: string;
  verdict: 'pass' | 'fail' | 'unknown';
  reason: string;
  measurements: Record<string, number>;
  /** The stage of the canary that it judged. */
  rollout_id: string | null;
  comparisons: Comparison[];
  /** Episodes that show what went wrong. */
  examples: EvaluatedExample[];
}

/** A candidate began to serve a share of the traffic, or a larger one. */
export interface CanaryStarted {
  type: 'canary_started';
  policy: string;
  checkpoint: string;
  incumbent: string;
  /** Names this stage. Only episodes that carry it are compared. */
  rollout_id: string;
  /** From 1. */
  stage: number;
  /** Only the last can promote. */
  stages: number;
  /** Of those who are not held back. */
  share: number;
  /** The share that stays on the base model, also after the canary. */
  holdback: number;
  unit: 'user' | 'conversation';
  /** On the log's clock. */
  at: number;
  /** Undecided at this time, the canary is inconclusive. */
  deadline: number;
  reason: string;
}

/** A candidate became the live checkpoint. */
export interface CheckpointPromoted {
  type: 'checkpoint_promoted';
  policy: string;
  checkpoint: string;
  /** The share that stays on the base model. */
  holdback: number;
  unit: 'user' | 'conversation';
  /** On the log's clock. */
  at: number;
  reason: string;
}

/** A candidate will not serve. */
export interface CheckpointRejected {
  type: 'checkpoint_rejected';
  policy: string;
  checkpoint: string;
  reason: string;
}

/** A checkpoint was taken out of service. */
export interface CheckpointRolledBack {
  type: 'checkpoint_rolled_back';
  policy: string;
  checkpoint: string;
  /** The checkpoint that is live again. */
  restored: string;
  /** Its descendants, which went with it. */
  dropped: string[];
  /** On the log's clock. */
  at: number;
  reason: string;
}

export interface HaltedExample {
  conversation_id: string;
  episode_id: string;
}

/** No batch is sealed until an operator resumes. */
export interface TrainingHalted {
  type: 'training_halted';
  policy: string;
  /** The one that gave cause. */
  checkpoint: string | null;
  reason: string;
  /** Episodes that show what went wrong. */
  examples: HaltedExample[];
}

/** An operator's act, for the controller to decide on. */
export interface OperatorRequested {
  type: 'operator_requested';
  policy: string;
  action: 'promote' | 'rollback' | 'pause' | 'resume';
  checkpoint: string | null;
  /** On the log's clock. */
  at: number;
  reason: string;
}

/** A candidate waits for an operator to promote it or roll it back. */
export interface ApprovalRequested {
  type: 'approval_requested';
  policy: string;
  checkpoint: string;
  reason: string;
}

/** The controller could not do what an operator asked. */
export interface RequestRefused {
  type: 'request_refused';
  policy: string;
  action: string;
  checkpoint: string;
  reason: string;
}

/** An operator offered a model that is deployed elsewhere as a candidate. */
export interface ModelProposed {
  type: 'model_proposed';
  policy: string;
  checkpoint: string;
  /** Its OpenAI-compatible server. */
  url: string;
  /** Its name there, if that server has several. */
  model: string | null;
  reason: string;
}

/** The pipeline was started with another base model. */
export interface LineageStarted {
  type: 'lineage_started';
  policy: string;
  base_model: string;
  base_revision: string;
  /** On the log's clock. */
  at: number;
  reason: string;
}

/** A signal's coverage changed sharply. Nothing is sealed or promoted until an operator acts. */
export interface CoverageChanged {
  type: 'coverage_changed';
  policy: string;
  signal: string;
  /** The share of episodes that had the signal before. */
  usual: number;
  found: number;
  arrived_from: number;
  arrived_until: number;
  reason: string;
}

/** An operator took the episodes that arrived in a span of time out of training. */
export interface PeriodExcluded {
  type: 'period_excluded';
  policy: string;
  /** Inclusive. */
  arrived_from: number;
  /** Exclusive. */
  arrived_until: number;
  reason: string;
}

/** A scope was given a policy of its own, which starts from the shared checkpoint. */
export interface ScopeFounded {
  type: 'scope_founded';
  /** The configured policy, `@`, and the first 20 hex digits of the scope's SHA-256. */
  policy: string;
  /** On the log's clock. */
  at: number;
  reason: string;
}

export interface ForgottenBatch {
  policy: string;
  batch_id: string;
  /** Those of the subject. */
  episodes: number;
}

/** A user, scope or conversation was forgotten. It is no release event, and names nobody but by a hash. */
export interface Tombstone {
  type: 'tombstone';
  /** Empty, so that a reader of the topic who picks out a policy passes it over. */
  policy: string;
  /** Says only which kind of subject it was. */
  reason: string;
  /** The first 32 hex digits of the SHA-256 of `user:ID`, `scope:NAME` or `conversation:ID`. */
  subject: string;
  /** With `subject`, it joins the tombstones of one forgetting. The first lists nothing. */
  requested_at: number;
  /** When it was written, on the log's clock. */
  at: number;
  /** As `subject`, of each `conversation:ID`, `convention:ID` and `taste:POLICY` that goes with it. */
  hashes: string[];
  /** The batches that held its episodes. */
  batches: ForgottenBatch[];
}

/** A record that could not be read. */
export interface DeadLetter {
  type: 'dead_letter';
  topic: string;
  partition: number;
  offset: number;
  cause: string;
  key: string | null;
  bytes: Buffer;
}
