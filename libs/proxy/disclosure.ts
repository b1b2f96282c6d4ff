import { asksForLogprobs, type Body, type Reply } from '../serving/wire.js';

/**
 * Takes out of a reply, in place, what only the proxy asked for. Returns false for a stream's chunk
 * that holds nothing else.
 */
export function hideUnasked(request: Body, sent: Body, reply: Reply): boolean {
  const { return_token_ids: wantsIds } = request;
  const wantsPrompt = Boolean(wantsIds) || Boolean(request.return_prompt_token_ids);
  const carried = Boolean(reply.usage ?? reply.sglext);
  if (reply.model !== undefined) reply.model = request.model as string;
  if (!wantsPrompt) reply.prompt_token_ids = undefined;
  for (const choice of reply.choices ?? []) {
    if (!wantsIds) choice.token_ids = choice.response_token_ids = undefined;
    if (!wantsPrompt) choice.prompt_token_ids = undefined;
    if (choice.logprobs && !asksForLogprobs(request)) choice.logprobs = null;
  }
  if (reply.sglext) {
    if (!request.return_input_ids_in_sglext) reply.sglext.input_ids = undefined;
    if (!request.return_output_ids_in_sglext) reply.sglext.output_ids = undefined;
    if (Object.values<unknown>(reply.sglext).every((value) => value == null)) {
      reply.sglext = undefined;
    }
  }
  if (asksForUsage(sent) && !asksForUsage(request)) reply.usage = undefined;
  const isLast = reply.choices?.every(({ finish_reason }) => finish_reason);
  if (sent.timings_per_token && !request.timings_per_token && !isLast) reply.timings = undefined;
  return !carried || Boolean(reply.choices?.length) || Boolean(reply.usage ?? reply.sglext);
}

function asksForUsage({ stream_options }: Body): boolean {
  return Boolean((stream_options as Body | null | undefined)?.include_usage);
}
