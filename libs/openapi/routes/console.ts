import type { PolicyDetails } from '../../operating/details.js';
import { gives, type Routes } from '../route.js';
import { arrayOf, described, integer, nullable, object, objectOf, string } from '../shapes.js';

const details = objectOf<PolicyDetails>({
  name: string,
  lineage: described(
    'The promoted checkpoints that were not rolled back, oldest first.',
    arrayOf(string),
  ),
  live: string,
  halted: described('Why training is halted, if it is.', nullable(string)),
  phase: string,
  batches: described('How many have been sealed.', integer),
  reward: described('Its definition, as configured and as `rescore` takes it.', object()),
  reward_version: string,
});

export const consoleRoutes: Routes = {
  'GET /': {
    id: 'getConsole',
    summary: 'Show the console',
    replies: { 200: { means: 'Its page.', content: { 'text/html': string } } },
  },
  'GET /console/{file}': {
    id: 'getConsoleFile',
    summary: "Give one of the console's files, whose names may change",
    replies: {
      200: { means: 'The file.', content: { '*/*': string } },
      404: 'There is no such file.',
    },
  },
  'GET /v1/policies/{name}': {
    id: 'getPolicy',
    summary: "Give a policy's lineage and its reward definition",
    replies: { 200: gives('The policy.', details), 404: 'There is no such policy.' },
  },
};
