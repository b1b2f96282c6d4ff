import {
  exclusionRequest,
  ROLES,
  type Exclusion,
  type Learner,
} from '../../operating/exclusion.js';
import { operatorRequest, type Operation } from '../../release/requests.js';
import { bodyOf, gives, type Routes } from '../route.js';
import {
  arrayOf,
  boolean,
  described,
  integer,
  named,
  nullable,
  objectOf,
  oneOf,
  string,
} from '../shapes.js';

const operation = objectOf<Operation>({
  request: named('OperatorRequested'),
  outcome: described(
    '`pending`: no controller has answered yet. The next to run will.',
    oneOf('done', 'refused', 'pending'),
  ),
  answer: described("The controller's event.", nullable(named('CheckpointEvent'))),
  live: string,
});

const learner = objectOf<Learner>({
  checkpoint: string,
  episodes: described('Of the period, in its own batch. 0 for a mere descendant.', integer),
  role: oneOf(...ROLES),
  serves: boolean,
});

const exclusion = objectOf<Exclusion>({
  period: named('PeriodExcluded'),
  episodes: described('The closed episodes of the period that were not trained on.', integer),
  checkpoints: described('Those that learned from the period, oldest first.', arrayOf(learner)),
  abandoned: described('The open batch, if it held episodes of the period.', nullable(string)),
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
  'POST /v1/policies/{name}/exclusions': {
    id: 'excludePeriod',
    summary: 'Take a period out of training, and name the checkpoints that learned from it',
    body: bodyOf(exclusionRequest),
    replies: {
      200: gives('The period is on the log, unless this was a dry run.', exclusion),
      400: 'The body is not valid.',
      404: 'There is no such policy.',
      503: 'The log or the warehouse is down. Send the same request again.',
    },
  },
};
