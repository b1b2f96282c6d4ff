import { ServiceUnavailableException } from '@nestjs/common';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { orOutage } from '../../libs/streams/outage.js';

const LOG_TIMEOUT_MS = 10_000;

/** Answers 503 if the log fails or keeps silent. */
export function fromLog<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return orOutage('the log is down', LOG_TIMEOUT_MS, work).catch((error: unknown) => {
    throw new ServiceUnavailableException(describeError(error));
  });
}

/** Answers 503 if the artifact store fails. A transfer may take any time. */
export function fromStore<T>(work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (error instanceof InputError) throw error;
    throw new ServiceUnavailableException(`the artifact store failed: ${describeError(error)}`);
  });
}
