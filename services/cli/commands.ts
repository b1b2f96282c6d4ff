import type { Command } from 'commander';

/** In the order that the help lists them. */
const COMMANDS: Record<string, () => Promise<Command>> = {
  start: async () => (await import('./start.js')).startCommand(),
  demo: async () => (await import('./demo.js')).demoCommand(),
  import: async () => (await import('./import.js')).importCommand(),
  export: async () => (await import('./export.js')).exportCommand(),
  tail: async () => (await import('./tail.js')).tailCommand(),
  sql: async () => (await import('./sql.js')).sqlCommand(),
  status: async () => (await import('./status.js')).statusCommand(),
  report: async () => (await import('./report.js')).reportCommand(),
  propose: async () => (await import('./propose.js')).proposeCommand(),
  promote: async () => (await import('./operate.js')).promoteCommand(),
  rollback: async () => (await import('./operate.js')).rollbackCommand(),
  pause: async () => (await import('./operate.js')).pauseCommand(),
  resume: async () => (await import('./operate.js')).resumeCommand(),
  exclude: async () => (await import('./exclude.js')).excludeCommand(),
  forget: async () => (await import('./forget.js')).forgetCommand(),
  explain: async () => (await import('./explain.js')).explainCommand(),
  audit: async () => (await import('./audit.js')).auditCommand(),
  rescore: async () => (await import('./rescore.js')).rescoreCommand(),
  conventions: async () => (await import('./conventions.js')).conventionsCommand(),
  taste: async () => (await import('./taste.js')).tasteCommand(),
  tasks: async () => (await import('./tasks.js')).tasksCommand(),
  cheats: async () => (await import('./cheats.js')).cheatsCommand(),
  'follow-ups': async () => (await import('./follow-ups.js')).followUpsCommand(),
  'warm-start': async () => (await import('./warm-start.js')).warmStartCommand(),
  keys: async () => (await import('./keys.js')).keysCommand(),
  doctor: async () => (await import('./doctor.js')).doctorCommand(),
  setup: async () => (await import('./setup.js')).setupCommand(),
  rebuild: async () => (await import('./rebuild.js')).rebuildCommand(),
};

/** A command that is named is loaded alone, since the others would only delay it. */
export async function commandsFor(name = ''): Promise<Command[]> {
  const loaders = Object.hasOwn(COMMANDS, name) ? [COMMANDS[name]!] : Object.values(COMMANDS);
  const commands: Command[] = [];
  for (const load of loaders) commands.push(await load());
  return commands;
}
