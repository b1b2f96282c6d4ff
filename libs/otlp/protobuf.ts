import protobuf from 'protobufjs';
import { admitNodes, TOO_DEEP } from '../limits/json.js';
import { LIMITS, PastLimit } from '../limits/limits.js';

/**
 * The fields that onpolicy reads or writes, with the numbers of opentelemetry-proto 1.x and of
 * google.rpc.Status. A decoder skips all others.
 */
const { root } = protobuf.parse(`
  syntax = "proto3";

  message AnyValue {
    oneof value {
      string string_value = 1;
      bool bool_value = 2;
      int64 int_value = 3;
      double double_value = 4;
      ArrayValue array_value = 5;
      KeyValueList kvlist_value = 6;
    }
  }
  message ArrayValue { repeated AnyValue values = 1; }
  message KeyValueList { repeated KeyValue values = 1; }
  message KeyValue { string key = 1; AnyValue value = 2; }
  message Resource { repeated KeyValue attributes = 1; }

  message TracesRequest { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
  message ScopeSpans { repeated Span spans = 2; }
  message Span {
    bytes trace_id = 1;
    bytes span_id = 2;
    string name = 5;
    fixed64 start_time_unix_nano = 7;
    fixed64 end_time_unix_nano = 8;
    repeated KeyValue attributes = 9;
    repeated SpanEvent events = 11;
    SpanStatus status = 15;
  }
  message SpanEvent { string name = 2; repeated KeyValue attributes = 3; }
  message SpanStatus { string message = 2; int32 code = 3; }

  message LogsRequest { repeated ResourceLogs resource_logs = 1; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scope_logs = 2; }
  message ScopeLogs { repeated LogRecord log_records = 2; }
  message LogRecord {
    fixed64 time_unix_nano = 1;
    repeated KeyValue attributes = 6;
    bytes trace_id = 9;
    bytes span_id = 10;
    fixed64 observed_time_unix_nano = 11;
    string event_name = 12;
  }

  // Traces and logs differ only in the name of the count, which is not on the wire.
  message Response { PartialSuccess partial_success = 1; }
  message PartialSuccess { int64 rejected = 1; string error_message = 2; }
  message Status { string message = 2; }
`);

/** In the shape of OTLP's JSON, but with ids in base64. */
export function decodeMessage(name: 'TracesRequest' | 'LogsRequest', bytes: Uint8Array): unknown {
  const type = root.lookupType(name);
  // It is decoded, and then copied.
  admitNodes(countNodes(type, bytes), 4 * bytes.length);
  return type.toObject(type.decode(bytes), { longs: String, bytes: String });
}

const LENGTH_DELIMITED = 2;

/** The messages and strings that decoding would make. Two bytes are enough for one. */
function countNodes(outermost: protobuf.Type, bytes: Uint8Array): number {
  const reader = protobuf.Reader.create(bytes);
  const open = [{ type: outermost, end: reader.len }];
  let nodes = 0;
  for (let within; (within = open.at(-1)) && nodes <= LIMITS.nodesPerBody;) {
    if (reader.pos >= within.end) {
      open.pop();
      continue;
    }
    const tag = reader.uint32();
    const field = (tag & 7) === LENGTH_DELIMITED ? within.type.fieldsById[tag >>> 3] : undefined;
    const type = field?.resolve().resolvedType;
    if (field) nodes++;
    if (type instanceof protobuf.Type) open.push({ type, end: reader.uint32() + reader.pos });
    else reader.skipType(tag & 7);
    if (open.length > LIMITS.nesting) throw new PastLimit(`the body ${TOO_DEEP}`);
  }
  return nodes;
}

export function encodeMessage(name: 'Response' | 'Status', message: object): Buffer {
  return Buffer.from(root.lookupType(name).encode(message).finish());
}
