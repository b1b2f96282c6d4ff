// What confines a call through the proxy to its key's scope.
import type { Turn } from '../proxy/conversations.js';
import type { Caller, ProxyRequest } from '../proxy/request.js';
import { idWithin } from './ids.js';
import { OutOfScope, scopeWithin } from './scope.js';

/** By these, SGLang and llama.cpp let a request choose any adapter that they have loaded. */
const ADAPTER_FIELD = /^lora(_|$)/;

export function callWithin(scope: string | undefined, request: ProxyRequest): ProxyRequest {
  if (scope === undefined) return request;
  const field = Object.keys(request.body).find((name) => ADAPTER_FIELD.test(name));
  if (field) throw new OutOfScope(`${field}: a key with a scope cannot choose its adapter`);
  const { caller } = request;
  // Earlier replies are found by it, so both of its spellings must come to one.
  const conversation = caller.conversation && idWithin(scope, caller.conversation);
  return {
    ...request,
    caller: { ...caller, conversation, scope: scopeWithin(scope, caller.scope), confined: true },
  };
}

export function turnWithin({ scope, confined }: Caller, turn: Turn): Turn {
  if (!confined || scope === null) return turn;
  const { conversation, followUp } = turn;
  return {
    ...turn,
    conversation: idWithin(scope, conversation),
    followUp: followUp && {
      ...followUp,
      conversation_id: idWithin(scope, followUp.conversation_id),
    },
  };
}
