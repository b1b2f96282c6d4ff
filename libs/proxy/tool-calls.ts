import { describeError } from '../errors/errors.js';
import { quote } from '../errors/spelling.js';
import { isObject } from '../events/conform.js';
import type { ToolCall } from '../serving/answer.js';
import type { Body } from '../serving/wire.js';
import type { Said } from './history.js';
import { findViolation } from './tool-schemas.js';

/** The fields of a `tool_call` event that a reply gives. Whether the tool then failed is not known. */
export interface Verdict {
  name: string;
  status: 'ok' | 'invalid';
  input: string;
  detail: string | null;
  /** Of an invalid call: what its hint is to name. */
  attributes?: { valid_tools: string };
}

/** A server that cannot parse a call leaves it in the text, under its model's opening marker. */
const UNPARSED = /<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=/;

/** Where a marker is only spoken of. */
const QUOTED = /^\s*<think>[^]*?<\/think>|```[^]*?```|`[^`\n]*`/g;

export function judgeToolCalls(request: Body, { text, toolCalls }: Said): Verdict[] {
  const tools = toolsOf(request);
  const verdicts = toolCalls.map((call): Verdict => {
    const detail = findFault(tools, call);
    return { name: call.name, status: detail ? 'invalid' : 'ok', input: call.arguments, detail };
  });
  const mayCall = tools.size > 0 && request.tool_choice !== 'none';
  const unparsed = mayCall && UNPARSED.exec(text.replace(QUOTED, ''));
  if (unparsed) {
    const input = unparsed.input.slice(unparsed.index).trim();
    verdicts.push({ name: '', status: 'invalid', input, detail: 'the call could not be parsed' });
  }
  if (verdicts.every(({ status }) => status === 'ok')) return verdicts;
  const attributes = { valid_tools: JSON.stringify([...tools.keys()]) };
  return verdicts.map((verdict) =>
    verdict.status === 'ok' ? verdict : { ...verdict, attributes },
  );
}

interface Tool {
  /** A custom tool takes any text. */
  takesJson: boolean;
  parameters: unknown;
}

function toolsOf({ tools, functions }: Body): Map<unknown, Tool> {
  const declared = [tools, functions].flat().filter(isObject);
  return new Map(
    declared.map((tool) => {
      const { name, parameters } = [tool.function, tool.custom].find(isObject) ?? tool;
      return [name, { takesJson: !tool.custom, parameters }];
    }),
  );
}

function findFault(tools: Map<unknown, Tool>, call: ToolCall): string | null {
  const tool = tools.get(call.name);
  if (!tool) return `unknown tool ${quote(call.name)}`;
  if (!tool.takesJson) return null;
  let value: unknown;
  try {
    // Some servers spell no arguments as no text.
    value = JSON.parse(call.arguments.trim() || '{}');
  } catch (error) {
    return `arguments are not JSON: ${describeError(error)}`;
  }
  if (!isObject(value)) return `arguments must be an object, got ${quote(value)}`;
  return findViolation(tool.parameters, value);
}
