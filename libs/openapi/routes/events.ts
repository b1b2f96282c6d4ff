import { gives, type Content, type Route, type Routes } from '../route.js';
import { arrayOf, described, named, object, string } from '../shapes.js';

const BUSY = {
  429: 'The caller is past its rate, or the gateway is overloaded. Send the same request again.',
  503: 'The log is down. Send the same request again.',
};

const otlpContent = (message: string): Content => ({
  'application/json': described(`OTLP's ${message}.`, object()),
  'application/x-protobuf': { ...string, format: 'binary' },
});

const otlp = (signal: string, summary: string): Route => ({
  id: `export${signal}`,
  summary,
  body: otlpContent(`Export${signal}ServiceRequest`),
  replies: {
    200: {
      means: 'What was accepted is durable. `partialSuccess` counts the rest.',
      content: otlpContent(`Export${signal}ServiceResponse`),
    },
    default: { means: 'A failure. Retry a 429 or a 503.', content: otlpContent('Status') },
  },
});

export const events: Routes = {
  'POST /v1/events': {
    id: 'sendEvents',
    summary: 'Take inferences and signals, in order. An event that is sent again counts once',
    body: {
      'application/json': { oneOf: [arrayOf(named('Event')), named('Event')] },
      'application/x-ndjson': described('One Event on each line.', string),
    },
    replies: {
      202: gives('Some or all were accepted.', named('Receipt')),
      400: gives('None was accepted, or the body is unreadable.', {
        oneOf: [named('Receipt'), named('Error')],
      }),
      413: 'The body is too large, or has too many events.',
      ...BUSY,
    },
  },
  'POST /v1/traces': otlp('Trace', 'Take OpenTelemetry GenAI spans'),
  'POST /v1/logs': otlp('Logs', "Take OpenTelemetry events, such as Copilot Chat's"),
  'POST /v1/metrics': otlp('Metrics', 'Acknowledge OpenTelemetry metrics, and discard them'),
};
