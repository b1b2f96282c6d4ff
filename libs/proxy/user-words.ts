// Agents put much besides the user's words into a message of the user's role.

/** A block that opens a line. One that is never closed takes the rest, which keeps this linear. */
const WRAPPED =
  /^[ \t]*<(system-reminder|environment_(?:details|context)|ide_\w+|tool_(?:response|result)s?|function_results)\b[^]*?(?:<\/\1>|(?![^]))/gm;

/** How agents that call tools in plain text begin a result: Cline, ReAct and mini-SWE-agent. */
const TOOL_OUTPUT =
  /^(\[\w+\b[^]{0,2000}?\] Result:|\[ERROR\] You did not use a tool|observation:|<returncode>)/i;

/** Cline quotes its user inside a tool's result. */
const QUOTED = /^<(feedback|answer|user_message)>$([^]*?)(?:<\/\1>|(?![^]))/m;

/** What a person wrote in a user message: nothing, if it holds only reminders or a tool's output. */
export function wordsOf(text: string): string {
  const rest = text.replace(WRAPPED, '').trim();
  return TOOL_OUTPUT.test(rest) ? (QUOTED.exec(rest)?.[2]?.trim() ?? '') : rest;
}
