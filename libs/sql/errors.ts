import { InputError } from '../errors/errors.js';

/** A fault in a query, worded as ClickHouse's are, since its clients parse the code and the name. */
export class QueryError extends InputError {
  constructor(
    readonly code: string,
    type: string,
    message: string,
  ) {
    super(`Code: ${code}. DB::Exception: ${message} (${type})`);
  }
}

export const malformed = (message: string): QueryError =>
  new QueryError('36', 'BAD_ARGUMENTS', message);

export const tooLarge = (message: string): QueryError =>
  new QueryError('396', 'TOO_MANY_ROWS_OR_BYTES', message);

export const notReadOnly = (message: string): QueryError =>
  new QueryError('164', 'READONLY', message);

export const notAllowed = (what: string, why = 'it reaches outside the warehouse'): QueryError =>
  new QueryError('497', 'ACCESS_DENIED', `${what} is not allowed: ${why}`);
