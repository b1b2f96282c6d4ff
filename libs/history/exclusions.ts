/** A client may give a reason of its own, which then stands alone. */
export const EXCLUSIONS = new Map(
  Object.entries({
    no_tokens: 'an inference came without its token ids, as imported ones do',
    no_logprobs: 'an inference came without its logprobs',
    imported: 'it came from a file, and so belongs to no cohort of the live checkpoint',
    missing_prefix: "an inference's `parent_id` names none of the episode's that has its prefix",
    partial_prompt: 'an inference gave `parent_id`, and was scored before prompts were restored',
    greedy_sampling: 'it was sampled at temperature 0 or with `top_k` 1, which explores nothing',
    unsupported_sampling: 'it was sampled in a way that the trainer cannot reproduce',
    constrained_sampling:
      'a grammar, a response format, a forced tool or a bias narrowed its sampling',
    raw_logprobs: 'its logprobs were taken before a temperature other than 1',
    misaligned_tokens: "the server's tokens and logprobs did not line up",
    multimodal: 'a message has a part that is not text',
    branched: 'a call in the middle of the turn has several answers',
    upstream_error: 'the model server failed or refused a call',
    cancelled: 'the client hung up before the completion was done',
    other_model: 'a proposed model served it, whose tokens are not those of the model in training',
    unknown_token: "a token is outside the model's vocabulary",
    too_long: "an inference is longer than the model's context",
    too_large: 'it has too many inferences to restore their prompts, or to hold their ids',
    private: 'one of its events was private, or of a scope that has not agreed',
    secret: 'a key or a password was redacted from one of its events',
    superseded: 'the user typed on before the suggestion came',
    mixed_checkpoints: 'its inferences name more than one checkpoint or policy',
    lost_call: 'one of its inferences was never recorded',
    invalid_tool_call: 'it ended on an invalid call, and its definition at the time excluded those',
    other_checkpoint:
      "when its cohort was sealed, its checkpoint was neither live nor the live one's parent",
    surplus:
      'its cohort had more than `batch.max_episodes` and the newest were taken, or it was in no batch when the base model changed',
    excluded_period: 'it arrived in a period that an operator took out of training',
    training_failed: 'the trainer gave up on its batch, or none answered it in time',
  }),
);
