import { isObject } from '../../events/conform.js';
import { FileHistory } from '../turns/file-history.js';
import { resolvePath } from '../turns/paths.js';
import { answered, newTurn, nextTurn, type Call, type Reply, type Turn } from '../turns/turn.js';
import { fileChange, fileRead } from './file-states.js';
import { textsOf, type AssistantLine, type Link, type ToolResult, type UserLine } from './lines.js';
import { classifyResult, EDITING_TOOLS } from './tool-results.js';
import { classifyUserLine, INTERRUPTION, isInterruption } from './user-messages.js';

/** The model's name on notices that Claude Code writes itself, such as API errors. */
const NO_MODEL = '<synthetic>';

/**
 * Folds one file's lines into turns. A line joins its parent's turn, not that of the line above
 * it: a rewind branches the conversation, and subagents may be interleaved with it.
 */
export class TurnTree {
  /** The turns that have a reply, in the order of their first. */
  readonly turns: Turn[] = [];

  private readonly turnOfLine = new Map<string, Turn>();
  private readonly latestOfAgent = new Map<string, Turn>();
  private readonly replies = new Map<string, Reply>();
  private readonly calls = new Map<string, Call>();
  private readonly files = new FileHistory();

  add(line: AssistantLine | UserLine | (Link & { type: 'link' })): void {
    if (this.turnOfLine.has(line.uuid)) return;
    const agent = line.isSidechain ? `subagent ${line.agentId ?? ''}` : 'main';
    let turn = this.parentTurn(line, agent);
    if (line.type === 'assistant') turn = this.addAssistantLine(line, turn);
    if (line.type === 'user') turn = this.addUserLine(line, turn);
    this.turnOfLine.set(line.uuid, turn);
    this.latestOfAgent.set(agent, turn);
  }

  private parentTurn({ parentUuid }: Link, agent: string): Turn {
    if (parentUuid === null) return newTurn();
    // A parent may be missing: it was unreadable, or never written.
    let turn = this.turnOfLine.get(parentUuid ?? '') ?? this.latestOfAgent.get(agent) ?? newTurn();
    while (turn.continuedIn) turn = turn.continuedIn;
    return turn;
  }

  private addAssistantLine(line: AssistantLine, turn: Turn): Turn {
    const { id, model, content, stop_reason } = line.message;
    if (model === NO_MODEL) return turn;
    const reply = this.replies.get(id) ?? this.startReply(line, turn);
    reply.stopReason = stop_reason ?? reply.stopReason;
    for (const block of content) {
      if (block.type === 'text') reply.texts.push(block.text);
      else if (!this.calls.has(block.id)) {
        const { id, name, input } = block;
        const call = { id, name, input, at: line.timestamp, reply };
        this.calls.set(id, call);
        reply.turn.calls.push(call);
      }
    }
    return reply.turn;
  }

  private startReply(line: AssistantLine, turn: Turn): Reply {
    const { id, model } = line.message;
    if (turn.replies.length === 0) {
      // Not the session's id: a resumed session copies these lines under a new one.
      turn.conversationId = turn.previous?.conversationId ?? id;
      this.turns.push(turn);
    }
    const reply = { id, model, at: line.timestamp, texts: [], attributes: attributes(line), turn };
    this.replies.set(id, reply);
    turn.replies.push(reply);
    return reply;
  }

  private addUserLine(line: UserLine, turn: Turn): Turn {
    const results = line.message.content.filter((block) => block.type === 'tool_result');
    // A line has one `toolUseResult`, which cannot be told apart among several results.
    const details = results.length === 1 ? line.toolUseResult : undefined;
    for (const result of results) this.addResult(result, details, line);
    if (isInterruption(line) && !turn.followUp) turn.interrupted = true;

    const act = classifyUserLine(line);
    if (act.type === 'nothing') return turn;
    if (act.type === 'clear') return newTurn();
    if (act.type === 'prompt') return newTurn(answered(turn), act.text);
    return nextTurn(turn, line.timestamp, act.text);
  }

  private addResult(result: ToolResult, details: unknown, line: UserLine): void {
    const call = this.calls.get(result.tool_use_id);
    if (!call || call.result) return;
    const at = line.timestamp;
    const { turn } = call.reply;
    const text = textsOf(result.content ?? []).join('\n');
    const { status, words } = classifyResult(call.name, result.is_error === true, text);

    call.result = { at, status, text: status === 'ok' ? '' : text };
    if (status === 'ok') this.trackFiles(call, details, line);
    else if (status === 'declined' || INTERRUPTION.test(text)) turn.interrupted = true;
    if (words) {
      turn.followUp ??= { at, text: words };
      turn.continuedIn ??= newTurn(turn, words);
    }
  }

  private trackFiles(call: Call, details: unknown, { timestamp, cwd }: UserLine): void {
    const path = isObject(call.input) ? call.input.file_path : undefined;
    if (EDITING_TOOLS.has(call.name) && typeof path === 'string') {
      this.files.edited(call, path, fileChange(call.input, details), cwd);
    } else if (call.name === 'Read') {
      const file = fileRead(details);
      if (file) this.files.saw(resolvePath(file.path, cwd), file.text, timestamp, call.reply.turn);
    }
  }
}

function attributes(line: AssistantLine): Reply['attributes'] {
  return {
    importer: 'claude-code',
    session_id: line.sessionId,
    subagent: line.isSidechain ? (line.agentId ?? 'unnamed') : undefined,
    cwd: line.cwd,
    git_branch: line.gitBranch,
    client_version: line.version,
  };
}
