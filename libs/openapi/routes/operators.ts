import { operatorRequest, type Operation } from '../../release/requests.js';
import { bodyOf, gives, type Routes } from '../route.js';
import { described, named, nullable, objectOf, oneOf, string } from '../shapes.js';

const operation = objectOf<Operation>({
  request: named('OperatorRequested'),
  outcome: described(
    '`pending`: no controller has answered yet. The next to run will.',
    oneOf('done', 'refused', 'pending'),
  ),
  answer: described("The controller's event.", nullable(named('CheckpointEvent'))),
  live: string,
});

export const operators: Routes = {
  'POST /v1/policies/{name}/requests': {
    id: 'operate',
    summary: 'Promote, roll back, pause or resume',
    body: bodyOf(operatorRequest),
    replies: {
      200: gives('The request is on the log.', operation),
      400: 'The body is not valid.',
      404: 'There is no such policy.',
      409: 'It cannot be done, and nothing was appended.',
      503: 'The log is down. A request that names its checkpoint is safe to send again.',
    },
  },
};
