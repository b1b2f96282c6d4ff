import type { Config } from '../config/config.js';
import { isMisaligned, tokensOf } from '../proxy/capture.js';
import { BASE } from '../release/release.js';
import { Answer, nothingDrawn } from '../serving/answer.js';
import type { Served } from '../serving/discover.js';
import { Refusal } from '../serving/endpoint.js';
import type { ModelServer, Started } from '../serving/model-server.js';
import type { Body, Call, Reply } from '../serving/wire.js';
import type { Finding } from './finding.js';

/** No model is sure how this goes on. */
const PROMPT = 'Here is a word picked at random:';

/** Below this, servers round a temperature up or take it for zero. */
const COLD = 0.01;

const PROBE_MS = 15_000;

type Probe = ReturnType<typeof tokensOf> & { mode: Started['logprobsMode']; isMisaligned: boolean };

/** Has the server generate a few tokens, as the proxy would. They are not recorded. */
export async function checkTokens(
  server: ModelServer,
  served: Served,
  { policies }: Config,
): Promise<Finding[]> {
  const trains = [...policies.values()].some(({ mode }) => mode !== 'observe');
  const level = trains ? 'error' : 'warning';
  const subject = 'model tokens';
  const probe = await generate(server, served, { max_tokens: 4 });

  const lacking = [
    probe.prompt_tokens.length === 0 && "the prompt's token ids",
    probe.completion_tokens.length === 0 && "the completion's token ids",
    !probe.logprobs?.length && 'a logprob for each token',
  ].filter((what) => typeof what === 'string');
  if (lacking.length > 0) {
    const message = `its reply lacks ${lacking.join(', ')}, so its episodes are scored but not trained on`;
    return [{ level, subject, message }];
  }
  if (probe.isMisaligned) {
    return [{ level, subject, message: 'it lists other token ids than it counts in `usage`' }];
  }
  const ok: Finding = { level: 'ok', subject, message: 'it returns token ids and logprobs' };
  return [ok, await checkLogprobsMode(server, served, level)];
}

async function checkLogprobsMode(
  server: ModelServer,
  served: Served,
  level: Finding['level'],
): Promise<Finding> {
  const subject = 'model logprobs';
  const cold = await generate(server, served, { temperature: COLD, max_tokens: 4 });
  const { logprobs = [], mode } = cold;
  // So cold a draw is all but certain, or at worst a tie, and only a processed logprob says so.
  const isCertain = Math.max(...logprobs) > -0.01 && Math.min(...logprobs) > -1;
  const seen = isCertain ? 'processed' : 'raw';
  if (seen !== mode) {
    const message = `they are ${seen}, but would be recorded as ${mode}: set model.logprobs_mode to ${seen}`;
    return { level, subject, message };
  }
  if (mode === 'processed') return { level: 'ok', subject, message: 'processed' };
  const message =
    'raw, so only calls at temperature 1 are trained on: start vLLM with ' +
    '--logprobs-mode processed_logprobs, and set model.logprobs_mode to processed';
  return { level: 'warning', subject, message };
}

async function generate(server: ModelServer, served: Served, settings: Body): Promise<Probe> {
  const common = { ...served.dialect.neutral, model: server.nameOf(BASE), ...settings };
  const signal = AbortSignal.timeout(PROBE_MS);
  const attempt = async (call: Call): Promise<Probe> => {
    const { response, finish, logprobsMode: mode } = await server.start(served, call, signal);
    const text = server.endpoint.withoutKey(await response.body.text());
    if (response.statusCode !== 200) throw new Refusal(response.statusCode, call.api, text);
    const answer = new Answer();
    answer.add(JSON.parse(text) as Reply);
    await finish(answer);
    const drawn = answer.choices[0] ?? nothingDrawn(0);
    return {
      ...tokensOf(drawn),
      mode,
      isMisaligned: isMisaligned(answer, drawn, served.dialect, call.body),
    };
  };
  // A base model has no chat template, and some servers have only chat.
  return attempt({ api: 'completions', body: { ...common, prompt: PROMPT } }).catch(() => {
    const messages = [{ role: 'user', content: PROMPT }];
    return attempt({ api: 'chat/completions', body: { ...common, messages } });
  });
}
