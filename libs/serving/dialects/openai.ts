import type { Dialect } from './dialect.js';

/** Any other server. It is sent nothing that the client did not send, so it gives no token ids. */
export const openai: Dialect = {
  name: 'openai',
  ask: () => ({}),
  logprobsMode: (_sent, configured) => configured ?? 'raw',
  neutral: {},
  adapters: null,
};
