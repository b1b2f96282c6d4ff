import { describeError } from '../errors/errors.js';
import { isObject } from '../events/conform.js';
import { Refusal, silenceOf } from '../serving/endpoint.js';
import { jsonOf } from '../text/json.js';

/** A call that the model server did not answer, as an OpenAI client expects to hear of it. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
    private readonly fields: object = {},
    readonly retryAfter = status === 429 || status === 503 ? '1' : undefined,
  ) {
    super(message);
  }

  toJSON(): object {
    const type = this.status < 500 ? 'invalid_request_error' : 'server_error';
    return { error: { type, param: null, code: null, ...this.fields, message: this.message } };
  }
}

/** From a body in OpenAI's form, SGLang's flat one or FastAPI's, or from any other text. */
export function refusalOf(status: number, text: string, retryAfter?: string): Failure {
  const json = jsonOf(text);
  const body = isObject(json) ? json : {};
  const { object, ...fields } = isObject(body.error) ? body.error : body.message ? body : {};
  const message =
    [fields.message, body.error, body.detail].find((value) => typeof value === 'string') ??
    `the model server answered ${status}: ${text.slice(0, 1000)}`;
  return new Failure(status < 400 ? 502 : status, message, fields, retryAfter);
}

export function failureOf(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const message = `the model server failed: ${silenceOf(error) ?? describeError(error)}`;
  const isRefused = error instanceof Refusal && error.status < 429;
  return new Failure(isRefused || error instanceof SyntaxError ? 502 : 503, message);
}
